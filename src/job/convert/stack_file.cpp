#include "job/convert/stack_file.hpp"

#include <filesystem>

#include "base/limits.hpp"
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

int checked_level(Index level, const std::string& name, const codec::Chain& chain) {
  const Kind kind = chain.empty() ? Kind::shuffle : chain.back().kind;
  const int highest = kind == Kind::zstd || kind == Kind::bitshuffle_zstd               ? 22
                      : kind == Kind::zlib || kind == Kind::gzip || kind == Kind::blosc ? 9
                                                                                        : 0;
  if (highest == 0) throw Refused("--level: the codec {} has no levels; leave the option out", name);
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

StackFile plan_stack_file(const std::string& path, const Storage& storage, std::vector<Index> shape,
                          PixelType type, Notices& notices) {
  StackFile file;
  file.path = path;
  if (file.path.empty()) throw Refused("name the output with -o FILE");
  while (file.path.size() > 1 && file.path.ends_with('/')) file.path.pop_back();
  file.container = container_of(file.path);
  file.chunk_shape = io::one_frame_chunks(shape);
  file.shape = std::move(shape);
  file.type = type;

  const std::string name = storage.codec.empty() ? usual_codec(file.container) : storage.codec;
  for (const Kind kind : kinds_of(name, file, notices)) file.chain.push_back({kind, size_of(type)});
  if (storage.level) {
    const int level = checked_level(*storage.level, name, file.chain);
    file.chain.back().level = level;
  }
  if (storage.zarr_version && file.container != Container::zarr)
    throw Refused("--zarr-version is for an output that ends in .zarr");
  file.zarr_version = static_cast<int>(storage.zarr_version.value_or(2));
  if (storage.chunks.empty()) return file;

  if (storage.chunks.size() != file.shape.size())
    throw Refused("--chunks {} does not fit a stack of {}; give one size for each axis",
                  extents_text(storage.chunks, ","), extents_text(file.shape));
  for (std::size_t axis = 0; axis < file.shape.size(); ++axis)
    file.chunk_shape[axis] = std::min(storage.chunks[axis], file.shape[axis]);
  constexpr Index largest_chunk = 2'000'000'000;  // LZ4 and Blosc count in 31 bits.
  limits::product(file.chunk_shape, largest_chunk / size_of(file.type), "--chunks: a chunk's pixels");
  io::Layout{{"--chunks"}, file.shape, file.chunk_shape, file.type}.validate();
  return file;
}

}  // namespace ringfold::convert
