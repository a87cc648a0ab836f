#include "io/formats/images/pck.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

/// Lowest bit first.
class BitReader {
 public:
  explicit BitReader(ByteView bytes) : bytes_(bytes) {}
  Index used_bytes() const { return used_; }

  /// At most 32 bits.
  std::uint64_t take(int count) {
    for (; held_ < count; held_ += 8) {
      if (used_ == std::ssize(bytes_))
        throw CorruptData(
            "the packed data end before the frame is full, so the file is cut short or damaged");
      bits_ |= std::to_integer<std::uint64_t>(bytes_[used_++]) << held_;
    }
    const std::uint64_t value = bits_ & ((std::uint64_t{1} << count) - 1);
    bits_ >>= count;
    held_ -= count;
    return value;
  }

  std::int64_t take_signed(int count) {
    const std::int64_t sign = (std::int64_t{1} << count) >> 1;
    return (static_cast<std::int64_t>(take(count)) ^ sign) - sign;
  }

 private:
  ByteView bytes_;
  Index used_ = 0;
  std::uint64_t bits_ = 0;
  int held_ = 0;
};

}  // namespace

Index decode_pck(ByteView packed, Index columns, std::span<std::uint16_t> pixels) {
  constexpr std::array widths{0, 4, 5, 6, 7, 8, 16, 32};
  // The packer took the neighbours as signed numbers.
  const auto at = [pixels](Index i) -> int { return static_cast<std::int16_t>(pixels[i]); };
  BitReader in(packed);
  for (Index i = 0; i < std::ssize(pixels);) {
    const Index run_end = std::min(i + (Index{1} << in.take(3)), std::ssize(pixels));
    const int width = widths[in.take(3)];
    for (; i < run_end; ++i) {
      int expected = i > 0 ? at(i - 1) : 0;
      if (i > columns)
        expected = (expected + at(i - columns + 1) + at(i - columns) + at(i - columns - 1) + 2) / 4;
      pixels[i] = static_cast<std::uint16_t>(expected + in.take_signed(width));
    }
  }
  return in.used_bytes();
}

}  // namespace ringfold::io
