#include "source/images/byte_offset.hpp"

#include <cstring>
#include <limits>

#include "base/error.hpp"

namespace ringfold::source {
namespace {

template <class T>
T take(ByteView& packed) {
  T value{};
  if (packed.size() < sizeof value) throw CorruptData("the packed CBF data end before the frame is full");
  std::memcpy(&value, packed.data(), sizeof value);
  packed = packed.subspan(sizeof value);
  return value;
}

/// The lowest value of each width says that a wider one follows.
template <class T, class... Wider>
std::int64_t take_difference(ByteView& packed) {
  const T difference = take<T>(packed);
  if constexpr (sizeof...(Wider) > 0) {
    if (difference == std::numeric_limits<T>::min()) return take_difference<Wider...>(packed);
  }
  return difference;
}

/// Whether any of the eight bytes is 0x80.
bool has_escape(std::uint64_t bytes) {
  constexpr std::uint64_t high_bits = 0x8080808080808080;
  const std::uint64_t flipped = bytes ^ high_bits;
  return ((flipped - 0x0101010101010101) & ~flipped & high_bits) != 0;
}

/// Sums wrap, so an unsigned `Word` serves signed pixels too.
template <class Word>
void decode_as(ByteView packed, std::span<std::byte> pixels) {
  constexpr std::size_t group = 8;
  std::byte* out = pixels.data();
  std::uint64_t sum = 0;
  const auto put = [&](std::int64_t difference) {
    sum += static_cast<std::uint64_t>(difference);
    const auto pixel = static_cast<Word>(sum);
    std::memcpy(out, &pixel, sizeof pixel);
    out += sizeof pixel;
  };
  for (std::size_t left = pixels.size() / sizeof(Word); left > 0;) {
    if (left >= group && packed.size() >= group) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, packed.data(), group);
      if (!has_escape(bytes)) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < group; ++i) put(static_cast<std::int8_t>(bytes >> (8 * i)));
        packed = packed.subspan(group);
        left -= group;
        continue;
      }
    }
    put(take_difference<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(packed));
    --left;
  }
  if (!packed.empty())
    throw CorruptData("the packed CBF data hold ", packed.size(), " bytes more than the frame");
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

}  // namespace ringfold::source
