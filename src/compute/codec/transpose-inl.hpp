// Transposes between pixels and bit planes, a tile at a time. Highway includes this once per target.
//
// A tile is 64 groups of 8 consecutive pixels, so a plane of it is a row of 64 bytes, one for each group.
#if defined(RINGFOLD_PLANES_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_PLANES_TRANSPOSE_INL
#undef RINGFOLD_PLANES_TRANSPOSE_INL
#else
#define RINGFOLD_PLANES_TRANSPOSE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <utility>

#include "base/types.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::codec::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint8_t;

constexpr Index row_bytes = 64;
constexpr hn::CappedTag<uint8_t, row_bytes> bytes;
constexpr hn::CappedTag<std::uint64_t, row_bytes / 8> words;
using Words = hn::Vec<decltype(words)>;
constexpr Index words_bytes = 8 * hn::MaxLanes(words);

HWY_INLINE Words load_words(const uint8_t* from) {
  return hn::LoadU(words, reinterpret_cast<const std::uint64_t*>(from));
}

HWY_INLINE void store_words(Words value, uint8_t* to) {
  hn::StoreU(value, words, reinterpret_cast<std::uint64_t*>(to));
}

/// Rows from `filled` on are taken to be 0.
template <int distance, int filled>
HWY_INLINE void exchange_bits(Words* rows, std::uint64_t low_bits) {
  const Words low = hn::Set(words, low_bits);
  for (int i = 0; i < filled; ++i) {
    if ((i & distance) != 0) continue;
    if constexpr (distance >= filled) {
      rows[i + distance] = hn::And(hn::ShiftRight<distance>(rows[i]), low);
      rows[i] = hn::And(rows[i], low);
    } else {
      const Words moved = hn::And(hn::Xor(hn::ShiftRight<distance>(rows[i]), rows[i + distance]), low);
      rows[i + distance] = hn::Xor(rows[i + distance], moved);
      rows[i] = hn::Xor(rows[i], hn::ShiftLeft<distance>(moved));
    }
  }
}

/// In every byte position, bit k of row i and bit i of row k change places. Eight planes become the bytes
/// of pixels 0 to 7 of each group, and back. Only the first 2, 4 or 8 rows are read; the others count as 0.
template <int filled = 8>
HWY_INLINE void transpose_bits(Words* rows) {
  exchange_bits<1, filled>(rows, 0x5555555555555555);
  exchange_bits<2, filled>(rows, 0x3333333333333333);
  exchange_bits<4, std::max(filled, 4)>(rows, 0x0F0F0F0F0F0F0F0F);
}

HWY_INLINE void transpose_bits(const uint8_t* from, Index from_stride, uint8_t* to, Index to_stride) {
  for (Index at = 0; at < row_bytes; at += words_bytes) {
    Words rows[8];
    for (int i = 0; i < 8; ++i) rows[i] = load_words(from + i * from_stride + at);
    transpose_bits(rows);
    for (int i = 0; i < 8; ++i) store_words(rows[i], to + i * to_stride + at);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Within each 16 bytes of a vector: reads the rows, one after the other, as 16 groups of `count` bytes, and
/// leaves byte i of every group in row i.
template <int count>
HWY_INLINE void transpose_bytes(hn::Vec<decltype(bytes)>* rows) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    hn::Vec<decltype(bytes)> zipped[count];
    for (int i = 0; i < count / 2; ++i) {
      zipped[2 * i] = hn::InterleaveLower(bytes, rows[i], rows[i + count / 2]);
      zipped[2 * i + 1] = hn::InterleaveUpper(bytes, rows[i], rows[i + count / 2]);
    }
    for (int i = 0; i < count; ++i) rows[i] = zipped[i];
  }
}
#endif

/// Turns 64 groups of `rows` bytes into `rows` rows of 64, by splitting even from odd bytes again and
/// again. The result is in one of the two buffers.
HWY_INLINE uint8_t* groups_to_rows(const uint8_t* from, Index rows, uint8_t* buffer, uint8_t* spare) {
  const Index half = rows * row_bytes / 2;
  for (Index left = rows; left > 1; left /= 2) {
    for (Index at = 0; at < half; at += hn::MaxLanes(bytes)) {
      const auto first = hn::LoadU(bytes, from + 2 * at);
      const auto second = hn::LoadU(bytes, from + 2 * at + hn::MaxLanes(bytes));
#if HWY_TARGET == HWY_SCALAR
      hn::StoreU(first, bytes, buffer + at);
      hn::StoreU(second, bytes, buffer + half + at);
#else
      hn::StoreU(hn::ConcatEven(bytes, second, first), bytes, buffer + at);
      hn::StoreU(hn::ConcatOdd(bytes, second, first), bytes, buffer + half + at);
#endif
    }
    from = buffer;
    std::swap(buffer, spare);
  }
  return spare;
}

/// The inverse. It overwrites `from`.
HWY_INLINE void rows_to_groups(uint8_t* from, Index rows, uint8_t* spare, uint8_t* to) {
  const Index half = rows * row_bytes / 2;
  for (Index left = rows; left > 1; left /= 2) {
    uint8_t* const into = left == 2 ? to : spare;
    for (Index at = 0; at < half; at += hn::MaxLanes(bytes)) {
      hn::StoreInterleaved2(hn::LoadU(bytes, from + at), hn::LoadU(bytes, from + half + at), bytes,
                            into + 2 * at);
    }
    std::swap(from, spare);
  }
}

}  // namespace ringfold::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
