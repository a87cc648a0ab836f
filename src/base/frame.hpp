// A frame on its way from a reader to the kernel.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold {

/// Bytes that are consumed from front to back, so a reader may fetch them a cache-sized piece at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  virtual Index size() const = 0;

  /// The bytes from `offset` on: `at_least` of them or more, fewer only where the stream ends. The view
  /// holds until the next call. Offsets never go back, except to 0. Throws Error when reading fails.
  virtual ByteView window(Index offset, Index at_least) = 0;

  /// Called after the last use. A mapped file that shrank while it was being read throws here.
  void confirm() { window(size(), 0); }
};

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(ByteView bytes = {}) : bytes_(bytes) {}
  Index size() const override { return std::ssize(bytes_); }
  ByteView window(Index offset, Index /*at_least*/) override {
    return offset < size() ? bytes_.subspan(offset) : ByteView{};
  }

 private:
  ByteView bytes_;
};

enum class Encoding {
  pixels,           ///< Little-endian values, row by row, at any alignment.
  bitshuffle_lz4,   ///< One whole chunk of HDF5 filter 32008 with LZ4, header included, little-endian.
  bitshuffle_zstd,  ///< The same with zstd.
  blosc_planes,     ///< One whole Blosc chunk, of which codec::is_blosc_planes() holds.
};

/// Why a frame failed.
enum class Fault : std::uint8_t { corrupt, missing, unreadable };

struct Frame {
  ByteStream* bytes = nullptr;  ///< Null when the frame could not be read; `error` then says why.
  Encoding encoding = Encoding::pixels;
  PixelType type = PixelType::u32;
  std::string error;  ///< The cause alone. The layer that knows the file and frame number adds them.
  Fault fault = Fault::corrupt;
};

}  // namespace ringfold
