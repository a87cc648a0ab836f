#include "planes/lz4.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "planes/lz4.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::planes::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint8_t;

constexpr hn::CappedTag<uint8_t, 64> bytes;
using Vector = hn::Vec<decltype(bytes)>;
constexpr Index width = hn::MaxLanes(bytes);

/// The longest period that one permute can repeat across a vector.
constexpr Index reach = HWY_TARGET == HWY_AVX3_DL ? 64 : std::min<Index>(width, 16);

struct Periods {
  alignas(64) std::array<std::array<uint8_t, width>, reach + 1> index{};
  std::array<uint8_t, reach + 1> whole{};  ///< The most bytes of a vector that are whole periods.

  constexpr Periods() {
    for (Index period = 1; period <= reach; ++period) {
      for (Index i = 0; i < width; ++i) index[period][i] = i % period;
      whole[period] = width - width % period;
    }
  }
};
constexpr Periods periods;

/// The `period` bytes at `from`, over and over.
HWY_INLINE Vector repeat(const uint8_t* from, Index period) {
  const Vector index = hn::Load(bytes, periods.index[period].data());
#if HWY_TARGET == HWY_AVX3_DL
  return Vector{_mm512_permutexvar_epi8(index.raw, hn::LoadU(bytes, from).raw)};
#else
  return hn::TableLookupBytes(hn::LoadDup128(bytes, from), index);
#endif
}

/// Copies `count` bytes, rounded up to whole steps, each step after the one before.
template <Index step>
HWY_INLINE void copy_forward(const uint8_t* from, uint8_t* to, Index count) {
  const hn::CappedTag<uint8_t, step> piece;
  Index done = 0;
  do {
    hn::StoreU(hn::LoadU(piece, from + done), piece, to + done);
    done += hn::MaxLanes(piece);
  } while (done < count);
}

HWY_INLINE void copy_match(uint8_t* to, Index offset, Index count) {
  const uint8_t* from = to - offset;
  if (offset >= width) {
    copy_forward<width>(from, to, count);
  } else if (offset <= reach) {
    const Vector pattern = repeat(from, offset);
    const Index step = periods.whole[offset];
    Index done = 0;
    do {
      hn::StoreU(pattern, bytes, to + done);
      done += step;
    } while (done < count);
  } else {
    copy_forward<reach>(from, to, count);
  }
}

/// A length of 15 goes on in further bytes, up to the first below 255.
HWY_INLINE Index more_length(const uint8_t*& in, const uint8_t* in_end) {
  Index length = 0;
  uint8_t next = 0;
  do {
    next = *in++;
    length += next;
  } while (next == 255 && in < in_end);
  return length;
}

}  // namespace

bool decode(const uint8_t* in, Index input_bytes, uint8_t* const out_begin, Index output_bytes) {
  const uint8_t* const in_end = in + input_bytes;
  uint8_t* out = out_begin;
  uint8_t* const out_end = out + output_bytes;
  while (in < in_end) {
    const unsigned token = *in++;
    Index literals = token >> 4;
    if (literals < 15) {
      copy_forward<16>(in, out, 16);
    } else {
      literals += more_length(in, in_end);
      if (literals > in_end - in || literals > out_end - out) return false;
      copy_forward<width>(in, out, literals);
    }
    in += literals;
    out += literals;
    if (in >= in_end) return in == in_end && out == out_end;

    const Index offset = in[0] | in[1] << 8;
    in += 2;
    Index count = (token & 15) + 4;
    if (count == 19) count += more_length(in, in_end);
    if (offset == 0 || offset > out - out_begin || count > out_end - out) return false;
    copy_match(out, offset, count);
    out += count;
  }
  return false;  // A block ends with literals.
}

}  // namespace ringfold::planes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::planes {

HWY_EXPORT(decode);

bool decode_lz4_block(const std::byte* input, Index input_bytes, std::byte* output, Index output_bytes) {
  return HWY_DYNAMIC_DISPATCH(decode)(reinterpret_cast<const std::uint8_t*>(input), input_bytes,
                                      reinterpret_cast<std::uint8_t*>(output), output_bytes);
}

}  // namespace ringfold::planes
#endif
