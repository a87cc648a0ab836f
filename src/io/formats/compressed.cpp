#include "io/formats/compressed.hpp"

#include <algorithm>

#include "io/formats/folder.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/inputs.hpp"
#include "io/formats/parts/wrapped_array.hpp"

namespace ringfold::io {
namespace {

class UnpackedArray final : public WorkerArray, public std::enable_shared_from_this<UnpackedArray> {
 public:
  UnpackedArray(const std::shared_ptr<Array>& inner, const Unpacked& unpacked)
      : WorkerArray(inner), packing_(unpacked.packing), damage_(unpacked.damage) {}
  std::string codec_name() const override {
    const std::string inner = WorkerArray::codec_name();
    return fmt::format("{}{}, one stream", inner == "none" ? "" : inner + " + ", packing_);
  }
  bool is_damaged() const override { return !damage_.empty(); }

  Chunk locate(Index chunk) override {
    if (is_damaged()) throw CorruptData(damage_);
    return WorkerArray::locate(chunk);
  }

  void read(Index chunk, std::span<std::byte> pixels) override {
    // An array that is awake holds its whole file in memory, so only one may be.
    thread_local std::weak_ptr<Array> awake;
    if (const auto other = awake.lock(); other && other.get() != this) other->rest();
    awake = weak_from_this();
    if (const std::string damage = unpack(layout().address.path).damage; !damage.empty())
      throw CorruptData(damage);
    WorkerArray::read(chunk, pixels);
  }

 private:
  std::shared_ptr<void> kept_ = keep_unpacked_files();
  std::string_view packing_;
  std::string damage_;
};

const Format& format_inside(const InputFile& file, const ReadOptions& options) {
  const Bytes head = file.read(0, std::min<Index>(file.size(), 4096));
  const Candidate inside{file.path(), extension_of(unpacked_name(file.path())), false, head, options};
  for (const Format& format : formats()) {
    if (format.can_be_compressed && format.recognises(inside)) return format;
  }
  refuse_foreign_format(inside);
  throw Refused(
      "{} holds no image or NumPy file, and only those are read while compressed; unpack it first, or "
      "describe "
      "plain binary frames with --raw",
      file.path());
}

Contents open_compressed(const Address& address, const ReadOptions& options, Notices& notices) {
  const auto kept = keep_unpacked_files();
  const Unpacked unpacked = unpack(address.path);
  Contents contents;
  try {
    contents = format_inside(*unpacked.file, options).open(address, options, notices);
  } catch (const Error&) {
    if (unpacked.damage.empty()) throw;
    throw CorruptData(unpacked.damage);
  }
  for (Segment& segment : contents.segments) {
    for (Piece& piece : segment.pieces) piece.array = std::make_shared<UnpackedArray>(piece.array, unpacked);
  }
  return contents;
}

std::vector<HeaderKeys> compressed_header_keys(const std::string& path) {
  const auto kept = keep_unpacked_files();
  const Unpacked unpacked = unpack(path);
  if (!unpacked.damage.empty()) throw CorruptData(unpacked.damage);
  const Format& format = format_inside(*unpacked.file, {});
  return format.header_keys != nullptr ? format.header_keys(path) : std::vector<HeaderKeys>{};
}

}  // namespace

Format compressed_format() {
  return {.name = "gzip or bzip2",
          .extensions = {},
          .recognises = [](const Candidate& file) { return !packing_of(file.path, file.head).empty(); },
          .open = open_compressed,
          .comes_in_series = true,
          .header_keys = compressed_header_keys};
}

}  // namespace ringfold::io
