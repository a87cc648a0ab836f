#include "io/formats/images/byte_offset.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

constexpr std::size_t group = 8;
constexpr std::size_t longest_code = 1 + 2 + 4 + 8;

/// The lowest value of each width says that a wider one follows.
template <class T, class... Wider>
[[gnu::always_inline]] inline std::int64_t take_difference(const std::byte*& packed) {
  T difference{};
  std::memcpy(&difference, packed, sizeof difference);
  packed += sizeof difference;
  if constexpr (sizeof...(Wider) > 0) {
    if (difference == std::numeric_limits<T>::min()) return take_difference<Wider...>(packed);
  }
  return difference;
}

/// Whether any of the next eight bytes is 0x80.
bool has_escape(const std::byte* packed) {
  constexpr std::uint64_t high_bits = 0x8080808080808080;
  std::uint64_t flipped = 0;
  std::memcpy(&flipped, packed, group);
  flipped ^= high_bits;
  return ((flipped - 0x0101010101010101) & ~flipped & high_bits) != 0;
}

/// Sums wrap, so an unsigned `Word` serves signed pixels too.
template <class Word>
void decode_as(ByteView packed, std::span<std::byte> pixels) {
  const std::byte* in = packed.data();
  const std::byte* const end = in + packed.size();
  std::byte* out = pixels.data();
  std::size_t left = pixels.size() / sizeof(Word);
  Word sum = 0;
  const auto put = [&](std::int64_t difference) {
    sum += static_cast<Word>(difference);
    std::memcpy(out, &sum, sizeof sum);
    out += sizeof sum;
  };
  for (; left >= group && static_cast<std::size_t>(end - in) >= group * longest_code; left -= group) {
    if (has_escape(in)) {
      for (std::size_t i = 0; i < group; ++i) {
        put(take_difference<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(in));
      }
    } else {
      for (std::size_t i = 0; i < group; ++i) put(take_difference<std::int8_t>(in));
    }
  }
  // The last codes are read from a padded copy, so that none can lead past the end.
  for (; left > 0; --left) {
    std::array<std::byte, longest_code> code{};
    std::copy_n(in, std::min<std::size_t>(code.size(), end - in), code.begin());
    const std::byte* after = code.data();
    put(take_difference<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(after));
    if (after - code.data() > end - in) throw CorruptData("the packed CBF data end before the frame is full");
    in += after - code.data();
  }
  if (in != end) throw CorruptData("the packed CBF data hold {} bytes more than the frame", end - in);
}

}  // namespace

void decode_byte_offset(ByteView packed, PixelType type, std::span<std::byte> pixels) {
  switch (size_of(type)) {
    case 1:
      return decode_as<std::uint8_t>(packed, pixels);
    case 2:
      return decode_as<std::uint16_t>(packed, pixels);
    case 4:
      return decode_as<std::uint32_t>(packed, pixels);
    default:
      return decode_as<std::uint64_t>(packed, pixels);
  }
}

}  // namespace ringfold::io
