#include "job/convert/stack_file.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/chunks/array.hpp"

namespace ringfold::convert {
namespace {

using codec::Kind;

Container container_of(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".hspy") return Container::hspy;
  if (extension == ".zarr") return Container::zarr;
  if (extension == ".zspy") return Container::zspy;
  for (const char* known : {".h5", ".hdf5", ".hdf", ".nxs", ".nx"}) {
    if (extension == known) return Container::nexus;
  }
  throw Refused("{}: the name does not say what to write; end it in .h5, .nxs, .zarr, .hspy or .zspy", path);
}

std::vector<Kind> kinds_of(const std::string& name, const StackFile& file, Notices& notices) {
  const bool zarr = file.is_folder();
  if (name == "none") return {};
  if (name == "lz4") return {zarr ? Kind::lz4_sized : Kind::lz4_blocks};
  if (name == "zstd") return {Kind::zstd};
  if (name == "blosc") return {Kind::blosc};
  if (name == "gzip" || name == "deflate") return {zarr ? Kind::gzip : Kind::zlib};
  if (name == "shuffle-gzip") return {Kind::shuffle, zarr ? Kind::gzip : Kind::zlib};
  if (name == "bitshuffle-zstd") {
    if (zarr) throw Refused("Zarr has no {} codec; use --codec blosc or zstd, or write HDF5", name);
    return {Kind::bitshuffle_zstd};
  }
  if (zarr) notices.push_back("Zarr has no bitshuffle codec of its own: using Blosc with bitshuffle and LZ4");
  return {zarr ? Kind::blosc : Kind::bitshuffle_lz4};
}

int parse_level(const std::string& text, const std::string& name, const codec::Chain& chain) {
  const Kind kind = chain.empty() ? Kind::shuffle : chain.back().kind;
  const int highest = kind == Kind::zstd || kind == Kind::bitshuffle_zstd               ? 22
                      : kind == Kind::zlib || kind == Kind::gzip || kind == Kind::blosc ? 9
                                                                                        : 0;
  if (highest == 0) throw Refused("--level: the codec {} has no levels; leave the option out", name);
  const Index level = parse_integer(text, "--level");
  if (level < 1 || level > highest)
    throw Refused("--level {}: {} has the levels 1 to {}", level, name, highest);
  return static_cast<int>(level);
}

std::string usual_codec(Container container) {
  // HyperSpy does not load HDF5's plug-ins.
  if (container == Container::hspy) return "shuffle-gzip";
  return container == Container::nexus ? "bitshuffle-lz4" : "blosc";
}

}  // namespace

Index StackFile::pixel_bytes() const {
  Index bytes = size_of(type);
  for (const Index extent : shape) bytes *= extent;
  return bytes;
}

std::vector<Option> stack_file_options() {
  return {
      {"output,o", "FILE",
       "The stack to write. Its ending chooses the format: .h5 or .nxs, .zarr, .hspy, .zspy.",
       Option::Kind::path},
      {"overwrite", "", "Replace the output if it exists."},
      {"codec",
       "bitshuffle-lz4|bitshuffle-zstd|lz4|zstd|blosc|gzip|shuffle-gzip|none|bitshuffle|bslz4|deflate",
       "Compression. Default: bitshuffle-lz4 for HDF5, blosc (bitshuffle and LZ4) for Zarr, shuffle-gzip for "
       ".hspy. bitshuffle and bslz4 are short for the first; deflate is gzip."},
      {"level", "N", "Compression level: 1 to 22 for zstd, 1 to 9 for gzip and blosc."},
      {"zarr-version", "N", "The format of a .zarr output: 2 (default), which every reader opens, or 3."},
  };
}

StackFile plan_stack_file(const Arguments& arguments, std::vector<Index> shape, PixelType type,
                          Notices& notices) {
  StackFile file;
  file.path = arguments.last("output").value_or("");
  if (file.path.empty()) throw Refused("name the output with -o FILE");
  while (file.path.size() > 1 && file.path.ends_with('/')) file.path.pop_back();
  file.container = container_of(file.path);
  file.chunk_shape = io::one_frame_chunks(shape);
  file.shape = std::move(shape);
  file.type = type;

  const std::string name = arguments.last("codec").value_or(usual_codec(file.container));
  for (const Kind kind : kinds_of(name, file, notices)) file.chain.push_back({kind, size_of(type)});
  if (const auto text = arguments.last("level")) {
    const int level = parse_level(*text, name, file.chain);
    file.chain.back().level = level;
  }
  if (const auto version = arguments.last("zarr-version")) {
    if (file.container != Container::zarr)
      throw Refused("--zarr-version is for an output that ends in .zarr");
    if (version != "2" && version != "3") throw Refused("--zarr-version {}: use 2 or 3", in_quotes(*version));
    file.zarr_version = version == "2" ? 2 : 3;
  }
  return file;
}

std::vector<Index> parse_extents(const std::string& text, const std::string& what) {
  std::vector<Index> extents;
  for (const std::string& item : split(text, ',')) {
    extents.push_back(to_integer(item).value_or(0));
    if (extents.back() < 1) {
      throw Refused("{} {}: give positive whole numbers with commas between them", what, in_quotes(text));
    }
  }
  return extents;
}

std::string extents_text(const std::vector<Index>& extents) {
  std::string text;
  for (const Index extent : extents) text += fmt::format("{}{}", text.empty() ? "" : " x ", extent);
  return text;
}

}  // namespace ringfold::convert
