#include "compute/codec/lz4_decoder.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/codec/lz4_decoder.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

// Lower targets are better ones. Later releases of Highway have several beyond AVX3_DL.
#define RINGFOLD_VBMI (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL)

HWY_BEFORE_NAMESPACE();
namespace ringfold::codec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::uint8_t;

// Without VBMI, as on Skylake servers, 64-byte vectors make this decoder 1.7 times slower than those of AVX2.
constexpr hn::CappedTag<uint8_t, RINGFOLD_VBMI ? 64 : 32> lz4_bytes;
using Vector = hn::Vec<decltype(lz4_bytes)>;
constexpr Index width = hn::MaxLanes(lz4_bytes);

/// The longest period that one permute can repeat across a vector.
constexpr Index reach = RINGFOLD_VBMI ? 64 : std::min<Index>(width, 16);

/// Vectors in one step of a long copy.
constexpr int long_steps = RINGFOLD_VBMI ? 2 : 4;
static_assert((long_steps + 1) * width <= lz4_padding);

struct Periods {
  alignas(64) std::array<std::array<uint8_t, 2 * width>, reach + 1> index{};
  std::array<uint8_t, reach + 1> whole{};  ///< The most bytes of a vector that are whole periods.

  constexpr Periods() {
    for (Index period = 1; period <= reach; ++period) {
      for (Index i = 0; i < 2 * width; ++i) index[period][i] = i % period;
      whole[period] = width - width % period;
    }
  }
};
constexpr Periods periods;

/// The `period` bytes at `from`, over and over, less the first `skipped` of that.
HWY_INLINE Vector repeat(const uint8_t* from, Index period, Index skipped) {
  const Vector index = hn::LoadU(lz4_bytes, periods.index[period].data() + skipped);
#if RINGFOLD_VBMI
  return Vector{_mm512_permutexvar_epi8(index.raw, hn::LoadU(lz4_bytes, from).raw)};
#else
  return hn::TableLookupBytes(hn::LoadDup128(lz4_bytes, from), index);
#endif
}

/// From 1 to `width`. On Zen 3 a store that is not aligned takes five times as long as one that is.
HWY_INLINE Index to_next_boundary(const uint8_t* to) {
  return width - static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) % width);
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

/// The same for a source that is at least a vector away. The steps are large so that their number is easier
/// to predict.
HWY_INLINE void copy_long(const uint8_t* from, uint8_t* to, Index count) {
  hn::StoreU(hn::LoadU(lz4_bytes, from), lz4_bytes, to);
  Index done = to_next_boundary(to);
  do {
    for (int i = 0; i < long_steps; ++i, done += width)
      hn::Store(hn::LoadU(lz4_bytes, from + done), lz4_bytes, to + done);
  } while (done < count);
}

HWY_INLINE void copy_match(uint8_t* to, Index offset, Index count) {
  const uint8_t* from = to - offset;
  if (offset >= width) return copy_long(from, to, count);
  if (offset > reach) return copy_forward<reach>(from, to, count);
  const Vector pattern = repeat(from, offset, 0);
  const Index step = periods.whole[offset];
  if (step < width) {
    for (Index done = 0; done < count; done += step) hn::StoreU(pattern, lz4_bytes, to + done);
    return;
  }
  Index done = to_next_boundary(to);
  const Vector later = repeat(from, offset, done);
  hn::StoreU(pattern, lz4_bytes, to);
  do {
    for (int i = 0; i < long_steps; ++i, done += width) hn::Store(later, lz4_bytes, to + done);
  } while (done < count);
}

/// The format ends every block with at least this many literals, however long the run before them.
constexpr Index last_literals = 5;

/// Whether the last literals carry on a pattern that has been repeated for `count` bytes.
HWY_INLINE bool continues(const uint8_t* pattern, Index period, Index count, const uint8_t* literals) {
  Index phase = count % period;
  for (Index i = 0; i < last_literals; ++i) {
    if (literals[i] != pattern[phase]) return false;
    phase = phase + 1 == period ? 0 : phase + 1;
  }
  return true;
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

[[maybe_unused]] constexpr Index most_literals = 14;

#if RINGFOLD_VBMI
/// Permute indices into 128 bytes: the last 64 of the output, then 64 fresh ones.
struct Sources {
  /// By offset: where the bytes from `most_literals` before a match on come from, less the number of
  /// literals. The last row stands for all longer offsets, whose matches are among the fresh bytes.
  alignas(64) std::array<std::array<uint8_t, 128>, 66> rows{};
  alignas(64) std::array<uint8_t, 128> places{};

  constexpr Sources() {
    for (Index i = 0; i < 128; ++i) places[i] = i;
    for (Index offset = 1; offset <= 65; ++offset) {
      for (Index i = -most_literals; i < 64; ++i) {
        rows[offset][most_literals + i] = 64 + (i < 0 || offset == 65 ? i : i % offset - offset);
      }
    }
  }
};
constexpr Sources sources;

/// Decodes sequences for as long as each is valid and fits one vector, as nearly all in a noisy plane do.
///
/// Two things make such sequences slow: branches on their lengths and offsets, which are random, and loads of
/// bytes that were only just stored. So this has no such branch, and keeps the last 64 bytes in a register.
HWY_INLINE void decode_short_sequences(const uint8_t*& in, const uint8_t* in_end, const uint8_t* out_begin,
                                       uint8_t*& out, const uint8_t* out_end) {
  const __m512i places = _mm512_load_si512(sources.places.data());
  __m512i recent = _mm512_loadu_si512(out - 64);
  while (in + most_literals + 4 < in_end && out + 64 <= out_end) {
    const Index token = in[0];
    const Index literals = token >> 4;
    const Index skipped = (token + 1) >> 4;  // A match length of 15 carries over: it has one more byte.
    std::uint32_t match = 0;
    std::memcpy(&match, in + literals + 1, sizeof match);
    const Index offset = match & 0xFFFF;
    const Index total = literals + 4 + (token & 15) + (match >> 16 & 0xFF) * (skipped - literals);
    if (literals > most_literals || total > 64) return;
    if (static_cast<std::size_t>(offset - 1) >= static_cast<std::size_t>(out + literals - out_begin)) return;

    // A load waits for the stores that it overlaps even where it is masked off, so an unwanted one is sent
    // elsewhere. Its masked lanes may lie before the buffer.
    const Index far = (64 - offset) >> 63;
    const auto* const far_match = reinterpret_cast<const void*>(  // NOLINT(performance-no-int-to-ptr)
        reinterpret_cast<std::uintptr_t>(out) - (offset | (1024 & ~far)));
    const __m512i fresh = _mm512_mask_loadu_epi8(_mm512_loadu_si512(in + 1),
                                                 static_cast<std::uint64_t>(far) << literals, far_match);
    const uint8_t* const row = &sources.rows[std::min<Index>(offset, 65)][most_literals - literals];
    const __m512i sequence =
        _mm512_add_epi8(_mm512_loadu_si512(row), _mm512_set1_epi8(static_cast<char>(literals)));
    const __m512i shifted =
        _mm512_permutex2var_epi8(places, _mm512_loadu_si512(&sources.places[total]), sequence);
    recent = _mm512_permutex2var_epi8(recent, shifted, fresh);
    in += 3 + skipped;
    out += total;
    _mm512_storeu_si512(out - 64, recent);
  }
}
#elif HWY_TARGET != HWY_SCALAR
constexpr Index longest_short_match = 32;
constexpr uint8_t not_here = 0x80;

/// Byte permutes for the last 16 bytes of the output.
struct Sources {
  /// By offset: those bytes themselves, and then a match. The last row stands for all longer offsets.
  alignas(64) std::array<std::array<uint8_t, 64>, 18> rows{};
  /// Read from byte n on, it moves the first n bytes of a vector to its end.
  alignas(32) std::array<uint8_t, 32> to_end{};
  alignas(64) std::array<uint8_t, 64> zeros{};

  constexpr Sources() {
    for (Index i = 0; i < 32; ++i) to_end[i] = i < 16 ? not_here : i - 16;
    for (Index offset = 1; offset <= 17; ++offset) {
      for (Index i = 0; i < 64; ++i)
        rows[offset][i] = i < 16 ? i : offset == 17 ? not_here : 16 - offset + (i - 16) % offset;
    }
  }
};
constexpr Sources sources;

/// Decodes sequences for as long as each is valid and short, as nearly all in a noisy plane are.
///
/// Two things make such sequences slow: branches on their lengths and offsets, which are random, and loads of
/// bytes that were only just stored. So this has no such branch, and keeps the last 16 bytes in a register.
HWY_INLINE void decode_short_sequences(const uint8_t*& in, const uint8_t* in_end, const uint8_t* out_begin,
                                       uint8_t*& out, const uint8_t* out_end) {
  const hn::Full128<uint8_t> block;
  const auto pick = [block](auto from, const uint8_t* places)
                        HWY_ATTR { return hn::TableLookupBytesOr0(from, hn::LoadU(block, places)); };
  const uint8_t* const far_row = sources.rows[17].data();
  auto recent = hn::LoadU(block, out - 16);
  while (in_end - in > most_literals + 4 && out_end - out >= most_literals + longest_short_match) {
    const Index token = in[0];
    const Index literals = token >> 4;
    const Index skipped = (token + 1) >> 4;  // A match length of 15 carries over: it has one more byte.
    std::uint16_t stored_offset = 0;
    std::memcpy(&stored_offset, in + literals + 1, sizeof stored_offset);
    const Index offset = stored_offset;
    const Index count = 4 + (token & 15) + (in[literals + 3] & (literals - skipped));
    const Index far = (16 - offset) >> 63;
    uint8_t* const to = out + literals;
    if (literals > most_literals || count > longest_short_match || offset < (count & far)) return;
    if (static_cast<std::size_t>(offset - 1) >= static_cast<std::size_t>(to - out_begin - 16)) return;

    const auto fresh = hn::LoadU(block, in + 1);
    hn::StoreU(fresh, block, out);
    recent = hn::Or(pick(recent, far_row + literals), pick(fresh, sources.to_end.data() + literals));
    // A near match comes from the register, and the load is sent to zeros. A far one picks nothing from it.
    const auto nothing = reinterpret_cast<std::uintptr_t>(sources.zeros.data() + 16);
    const auto* const from = reinterpret_cast<const uint8_t*>(  // NOLINT(performance-no-int-to-ptr)
        nothing + ((reinterpret_cast<std::uintptr_t>(to - offset) - nothing) & far));
    const uint8_t* const row = sources.rows[offset - ((offset - 17) & far)].data();
#if HWY_MAX_BYTES >= 32 && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    const auto near =
        hn::TableLookupBytesOr0(hn::Combine(lz4_bytes, recent, recent), hn::LoadU(lz4_bytes, row + 16));
    hn::StoreU(hn::Or(near, hn::LoadU(lz4_bytes, from)), lz4_bytes, to);
#else
    const auto second = hn::Or(pick(recent, row + 32), hn::LoadU(block, from + 16));
    hn::StoreU(hn::Or(pick(recent, row + 16), hn::LoadU(block, from)), block, to);
    hn::StoreU(second, block, to + 16);
#endif
    const auto places = hn::LoadU(block, row + count);
    recent = hn::IfThenElse(hn::Eq(places, hn::Set(block, not_here)), hn::LoadU(block, from + count - 16),
                            hn::TableLookupBytesOr0(recent, places));
    in += 3 + skipped;
    out = to + count;
  }
}
#endif

}  // namespace

Index decode(const uint8_t* in, Index input_bytes, uint8_t* const out_begin, Index output_bytes,
             Index plane_bytes) {
  const uint8_t* const in_end = in + input_bytes;
  uint8_t* out = out_begin;
  uint8_t* const out_end = out + output_bytes;
  while (in < in_end) {
#if HWY_TARGET != HWY_SCALAR
    if (*in < 0xF0 && out - out_begin >= 64) decode_short_sequences(in, in_end, out_begin, out, out_end);
#endif
    const unsigned token = *in++;
    Index literals = token >> 4;
    if (literals < 15) {
      copy_forward<16>(in, out, 16);
    } else {
      literals += more_length(in, in_end);
      if (literals > in_end - in || literals > out_end - out) return -1;
      copy_long(in, out, literals);
    }
    in += literals;
    out += literals;
    if (in >= in_end) return in == in_end && out == out_end ? output_bytes : -1;

    const Index offset = in[0] | in[1] << 8;
    in += 2;
    Index count = (token & 15) + 4;
    if (count == 19) count += more_length(in, in_end);
    if (offset == 0 || offset > out - out_begin || count > out_end - out) return -1;
    if (in_end - in == last_literals + 1 && *in == last_literals << 4 &&
        out_end - out == count + last_literals && plane_bytes > 0 && count > 2 * plane_bytes &&
        plane_bytes % offset == 0 && continues(out - offset, offset, count, in + 1)) {
      const Index written = (ceil_div(out - offset - out_begin, plane_bytes) + 1) * plane_bytes;
      copy_match(out, offset, out_begin + written - out);
      return written;
    }
    copy_match(out, offset, count);
    out += count;
  }
  return -1;  // A block ends with literals.
}

}  // namespace ringfold::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::codec {

HWY_EXPORT(decode);

Index decode_lz4_block(const std::byte* input, Index input_bytes, std::byte* output, Index output_bytes,
                       Index plane_bytes) {
  return RINGFOLD_FOR_NARROW_STORES(decode)(reinterpret_cast<const std::uint8_t*>(input), input_bytes,
                                            reinterpret_cast<std::uint8_t*>(output), output_bytes,
                                            plane_bytes);
}

}  // namespace ringfold::codec
#endif
