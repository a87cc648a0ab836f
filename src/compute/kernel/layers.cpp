#include "compute/kernel/layers.hpp"

#include <algorithm>
#include <bit>

#include "compute/codec/aligned.hpp"
#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/layers.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/codec/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

using namespace codec::HWY_NAMESPACE;

using Vector = hn::Vec<decltype(bytes)>;
using Lanes = std::array<const uint8_t*, lanes>;

constexpr Index width = hn::MaxLanes(bytes);
alignas(64) constexpr uint8_t zeros[tile_pixels * lanes] = {};

HWY_INLINE bool any_set(Words value) { return !hn::AllTrue(words, hn::Eq(value, hn::Zero(words))); }

/// Gap pixels have every bit set, so without the mask no plane would ever look empty.
HWY_INLINE bool in_use(const uint8_t* plane, const uint8_t* used, Index tiles) {
  Words seen = hn::Zero(words);
  for (Index tile = 0; tile < tiles; ++tile, plane += row_bytes, used += row_bytes) {
    for (Index at = 0; at < row_bytes; at += words_bytes)
      seen = hn::OrAnd(seen, load_words(plane + at), load_words(used + at));
  }
  return any_set(seen);
}

/// One layer of each tile, from its first `filled` planes.
template <int filled>
HWY_INLINE void to_layer(const Planes& planes, Index layer, const uint8_t* used, Index lane,
                         TileLayers* tiles) {
  const uint8_t* from[filled];
  for (Index i = 0; i < filled; ++i) {
    from[i] = reinterpret_cast<const uint8_t*>(planes.first) +
              std::min(8 * layer + i, planes.stored - 1) * planes.stride;
  }
  const Index count = planes.tiles;
  for (Index tile = 0; tile < count; ++tile) {
    Words seen = hn::Zero(words);
    for (Index at = 0; at < row_bytes; at += words_bytes) {
      const Words mask = load_words(used + tile * row_bytes + at);
      Words rows[8];
      for (int i = 0; i < filled; ++i) {
        rows[i] = hn::And(load_words(from[i] + tile * row_bytes + at), mask);
        seen = hn::Or(seen, rows[i]);
      }
      transpose_bits<filled>(rows);
      for (int i = 0; i < 8; ++i) store_words(rows[i], tiles[tile].bytes[layer][lane] + i * row_bytes + at);
    }
    const Index needed = Index{any_set(seen)} * (layer + 1);
    tiles[tile].depth[lane] = std::max<Index>(layer == 0 ? 0 : tiles[tile].depth[lane], needed);
  }
}

void from_planes(const Planes& planes, Index pixel_bytes, const uint8_t* used, Index lane,
                 TileLayers* tiles) {
  const auto* first = reinterpret_cast<const uint8_t*>(planes.first);
  Index filled = planes.stored;
  while (filled > 0 && !in_use(first + (filled - 1) * planes.stride, used, planes.tiles)) --filled;
  if (filled == planes.stored) filled = 8 * pixel_bytes;
  Index layer = 0;
  for (; filled > 4; filled -= 8) to_layer<8>(planes, layer++, used, lane, tiles);
  if (filled > 2) {
    to_layer<4>(planes, layer, used, lane, tiles);
  } else if (filled > 0 || layer == 0) {
    to_layer<2>(planes, layer, used, lane, tiles);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Pieces of 16 bytes that lie `stride` apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_pieces(Tag tag, const uint8_t* from, Index stride) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_pieces(half, from + hn::MaxLanes(half) / 16 * stride, stride),
                       load_pieces(half, from, stride));
  }
}
#endif

template <int pixel_bytes>
void split_pixels(const uint8_t* pixels, const uint8_t* used, Index lane, TileLayers& tile) {
  constexpr int group_bytes = 8 * pixel_bytes;
  constexpr int count = std::min(group_bytes, 16);
  Vector seen[pixel_bytes];
  for (Vector& layer : seen) layer = hn::Zero(bytes);
  for (Index group = 0; group < row_bytes; group += width) {
    const Vector mask = hn::LoadU(bytes, used + group);
#pragma GCC unroll 2
    for (int first = 0; first < group_bytes; first += count) {
      const uint8_t* const from = pixels + group * group_bytes + first;
      Vector rows[count];
#if HWY_TARGET == HWY_SCALAR
      for (int i = 0; i < count; ++i) rows[i] = hn::LoadU(bytes, from + i);
#else
      for (int i = 0; i < count; ++i)
        rows[i] = load_pieces(bytes, from + i * std::max(group_bytes, 16), 16 * group_bytes);
      transpose_bytes<count>(rows);
#endif
#pragma GCC unroll 16
      for (int i = 0; i < count; ++i) {
        // The transposes jump about in a tile, so the hardware sees no stream to follow.
        if ((first + i) * width % 64 == 0)
          codec::prefetch_after(pixels + group * group_bytes + (first + i) * width, turn_bytes);
        const int pixel = (first + i) / pixel_bytes;
        const Vector kept = hn::IfThenElseZero(hn::TestBit(mask, hn::Set(bytes, 1 << pixel)), rows[i]);
        hn::Store(kept, bytes, tile.bytes[i % pixel_bytes][lane] + pixel * row_bytes + group);
        seen[i % pixel_bytes] = hn::Or(seen[i % pixel_bytes], kept);
      }
    }
  }
  Index depth = 0;
  for (int layer = 0; layer < pixel_bytes; ++layer) {
    if (!hn::AllTrue(bytes, hn::Eq(seen[layer], hn::Zero(bytes)))) depth = layer + 1;
  }
  tile.depth[lane] = depth;
}

void from_pixels(const std::byte* pixels, Index pixel_bytes, const uint8_t* used, Index lane,
                 TileLayers& tile) {
  const auto split = pixel_bytes == 1   ? split_pixels<1>
                     : pixel_bytes == 2 ? split_pixels<2>
                                        : split_pixels<4>;
  split(reinterpret_cast<const uint8_t*>(pixels), used, lane, tile);
}

HWY_INLINE Lanes lanes_of(const TileLayers& tile, Index layer) {
  Lanes from;
  for (Index lane = 0; lane < lanes; ++lane)
    from[lane] = layer < tile.depth[lane] ? tile.bytes[layer][lane] : zeros;
  return from;
}

template <Index lane_count>
HWY_INLINE Vector highest_at(const Lanes& from, Index at) {
  Vector highest = hn::Load(bytes, from[0] + at);
  for (Index lane = 1; lane < lane_count; ++lane)
    highest = hn::Max(highest, hn::Load(bytes, from[lane] + at));
  return highest;
}

/// One row of a layer, in the order of the positions.
HWY_INLINE void order_row(const uint8_t* from, uint8_t* to) {
  const hn::CappedTag<uint8_t, 16> quarter;
  for (Index at = 0; at < 16; at += hn::MaxLanes(quarter)) {
    hn::StoreInterleaved4(hn::Load(quarter, from + at), hn::Load(quarter, from + 16 + at),
                          hn::Load(quarter, from + 32 + at), hn::Load(quarter, from + 48 + at), quarter,
                          to + 4 * at);
  }
}

/// One layer from [lane][byte] to [position][lane], handed over as store(vector, place). Every vector width
/// leaves the same order: pixel_at().
template <class Store>
HWY_INLINE void transpose_lanes(const Lanes& from, Store store) {
  for (Index at = 0; at < tile_pixels; at += width) {
    const Index first = (at / row_bytes * row_bytes + at % row_bytes / 16) * lanes;
#if HWY_TARGET == HWY_SCALAR
    for (Index lane = 0; lane < lanes; ++lane)
      store(hn::Load(bytes, from[lane] + at), first + at % 16 * row_bytes + lane);
#else
    Vector rows[lanes];
    for (Index lane = 0; lane < lanes; ++lane) rows[lane] = hn::Load(bytes, from[lane] + at);
    transpose_bytes<lanes>(rows);
    for (Index i = 0; i < lanes; ++i) store(rows[i], first + i * row_bytes);
#endif
  }
}

struct AsBytes {
  uint8_t* to;
  HWY_INLINE void operator()(Vector values, Index at) const { hn::Store(values, bytes, to + at); }
};

struct AsHighBytes {
  const uint8_t* low;
  uint8_t* to;
  HWY_INLINE void operator()(Vector values, Index at) const {
    hn::StoreInterleaved2(hn::Load(bytes, low + at), values, bytes, to + 2 * at);
  }
};

template <Index lane_count>
HWY_NOINLINE void order_layer(const Lanes& from, uint8_t* to) {
  if constexpr (lane_count == 1) {
    for (Index row = 0; row < tile_pixels; row += row_bytes) order_row(from[0] + row, to + row);
  } else {
    transpose_lanes(from, AsBytes{to});
  }
}

/// Whether the tile can skip the tests for invalid values, judging by its top layer.
template <Index lane_count>
bool plainly_valid(const TileLayers& tile, Index depth, Index limit) {
  if (limit >= (Index{1} << 8 * depth) - 1) return true;
  if (limit < 0) return false;
  const Index top_limit = ((limit + 1) >> 8 * (depth - 1)) - 1;
  if (top_limit < 0) return false;
  const Lanes from = lanes_of(tile, depth - 1);
  auto highest = hn::Set(bytes, top_limit);
  for (Index at = 0; at < tile_pixels; at += width)
    highest = hn::Max(highest, highest_at<lane_count>(from, at));
  return hn::AllTrue(bytes, hn::Eq(highest, hn::Set(bytes, top_limit)));
}

constexpr hn::CappedTag<float, lanes> tile_floats;

void make_floats_of_small_numbers(Index count, float* values) {
  const hn::Rebind<std::int32_t, decltype(tile_floats)> whole;
  for (Index at = 0; at < count; at += hn::MaxLanes(tile_floats)) {
    hn::Store(hn::ConvertTo(tile_floats, hn::BitCast(whole, hn::Load(tile_floats, values + at))), tile_floats,
              values + at);
  }
}

/// Turns the bits of any pixels into floats, with NaN for the invalid ones. Returns whether there are such.
/// T is the 32-bit type in which the range is tested.
template <class T>
bool make_floats(Index count, const Validity& validity, float* values) {
  const hn::Rebind<T, decltype(tile_floats)> typed;
  const auto lowest = hn::Set(typed, static_cast<T>(validity.lowest));
  const auto highest = hn::Set(typed, static_cast<T>(validity.highest));
  const int sign_shift = 32 - 8 * static_cast<int>(size_of(validity.type));
  const std::span dummies(validity.dummies);
  auto any_bad = hn::FirstN(tile_floats, 0);
  for (Index at = 0; at < count; at += hn::MaxLanes(tile_floats)) {
    auto value = hn::Load(tile_floats, values + at);
    auto raw = hn::BitCast(typed, value);
    if constexpr (std::is_same_v<T, std::int32_t>) {
      raw = hn::ShiftRightSame(hn::ShiftLeftSame(raw, sign_shift), sign_shift);
    }
    if constexpr (std::is_integral_v<T>) value = hn::ConvertTo(tile_floats, raw);
    auto bad = hn::Or(hn::RebindMask(tile_floats, hn::Or(hn::Lt(raw, lowest), hn::Gt(raw, highest))),
                      hn::IsNaN(value));
    for (const Validity::Dummy& dummy : dummies) {
      bad = hn::Or(bad, hn::Le(hn::AbsDiff(value, hn::Set(tile_floats, dummy.value)),
                               hn::Set(tile_floats, dummy.delta)));
    }
    hn::Store(hn::IfThenElse(bad, hn::NaN(tile_floats), value), tile_floats, values + at);
    any_bad = hn::Or(any_bad, bad);
  }
  return !hn::AllFalse(tile_floats, any_bad);
}

template <Index lane_count>
void flag_invalid(TileStorage& storage) {
  const hn::CappedTag<float, lane_count> some;
  for (Index position = 0; position < tile_pixels; ++position) {
    auto bad = hn::FirstN(some, 0);
    for (Index lane = 0; lane < lane_count; lane += hn::MaxLanes(some)) {
      bad = hn::Or(bad, hn::IsNaN(hn::Load(some, storage.floats + position * lane_count + lane)));
    }
    storage.invalid[position] = static_cast<uint8_t>(!hn::AllFalse(some, bad));
  }
}

/// The general route: any value of any type.
template <Index lane_count>
Tile gather_floats(const TileLayers& tile, Index depth, bool is_plain, const Validity& validity,
                   TileStorage& storage) {
  constexpr Index count = tile_pixels * lane_count;
  const uint8_t* from[max_layers];
  for (Index layer = 0; layer < max_layers; ++layer) {
    from[layer] = layer < depth ? storage.bytes[layer] : zeros;
    if (layer < depth) order_layer<lane_count>(lanes_of(tile, layer), storage.bytes[layer]);
  }
  for (Index at = 0; at < count; at += width) {
    hn::StoreInterleaved4(hn::Load(bytes, from[0] + at), hn::Load(bytes, from[1] + at),
                          hn::Load(bytes, from[2] + at), hn::Load(bytes, from[3] + at), bytes,
                          reinterpret_cast<uint8_t*>(storage.floats + at));
  }
  if (is_plain) {
    if (validity.type != PixelType::f32) make_floats_of_small_numbers(count, storage.floats);
    return {Tile::Width::f32, storage.floats, {}};
  }
  const auto make = with_pixel_type(validity.type, [](auto zero) {
    using T = decltype(zero);
    using Whole = std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>;
    return &make_floats<std::conditional_t<std::is_integral_v<T>, Whole, float>>;
  });
  if (!make(count, validity, storage.floats)) return {Tile::Width::f32, storage.floats, {}};
  flag_invalid<lane_count>(storage);
  return {Tile::Width::f32, storage.floats, {}, storage.invalid};
}

/// Lists the positions that are not 0 in every lane of a layer, unless they are too many to gain by.
template <Index lane_count>
std::optional<std::span<const std::uint16_t>> find_lit(const Lanes& from, std::uint16_t* positions) {
  constexpr Index most_per_row = 24;
  std::size_t count = 0;
  for (Index row = 0; row < tile_pixels; row += row_bytes) {
    alignas(64) uint8_t seen[row_bytes];
    for (Index at = 0; at < row_bytes; at += width)
      hn::Store(highest_at<lane_count>(from, row + at), bytes, seen + at);
    alignas(64) uint8_t by_position[row_bytes];
    order_row(seen, by_position);
    const hn::CappedTag<uint8_t, 16> quarter;
    std::uint64_t lit = 0;
    for (Index at = 0; at < row_bytes; at += hn::MaxLanes(quarter)) {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(quarter, hn::Ne(hn::Load(quarter, by_position + at), hn::Zero(quarter)),
                        reinterpret_cast<uint8_t*>(&bits));
      lit |= bits << at;
    }
    const Index found = std::popcount(lit);
    if (found > most_per_row) return std::nullopt;
    // Eight at a time, wanted or not: a branch for each would be mispredicted.
    Index done = 0;
    do {
      for (Index i = 0; i < 8; ++i, lit &= lit - 1) positions[count + done + i] = row + std::countr_zero(lit);
      done += 8;
    } while (done < found);
    count += found;
  }
  return std::span(positions, count);
}

Tile gather_bytes(const Lanes& from, TileStorage& storage) {
  constexpr std::size_t most_to_scatter = 32;
  for (Index i = 0; i < storage.scattered; ++i)
    std::fill_n(storage.sparse + storage.lit[i] * lanes, lanes, 0);
  storage.scattered = 0;
  const auto lit = find_lit<lanes>(from, storage.lit);
  if (!lit || lit->size() > most_to_scatter) {
    order_layer<lanes>(from, storage.bytes[0]);
    return {Tile::Width::u8, storage.bytes[0], lit};
  }
  for (const Index position : *lit) {
    const Index at = position / 64 * 64 + position % 4 * 16 + position % 64 / 4;
    for (Index lane = 0; lane < lanes; ++lane) storage.sparse[position * lanes + lane] = from[lane][at];
  }
  storage.scattered = std::ssize(*lit);
  return {Tile::Width::u8, storage.sparse, lit};
}

Tile gather(const TileLayers& tile, const Validity& validity, TileStorage& storage) {
  const Index depth = *std::max_element(tile.depth.begin(), tile.depth.end());
  const bool is_plain = plainly_valid<lanes>(tile, depth, validity.plain_limit);
  if (is_plain && depth == 0) return {Tile::Width::u8, zeros, std::span<const std::uint16_t>()};
  if (!is_plain || depth > 2 || validity.type == PixelType::f32) {
    return gather_floats<lanes>(tile, depth, is_plain, validity, storage);
  }
  if (depth == 1) return gather_bytes(lanes_of(tile, 0), storage);
  order_layer<lanes>(lanes_of(tile, 0), storage.bytes[0]);
  transpose_lanes(lanes_of(tile, 1),
                  AsHighBytes{storage.bytes[0], reinterpret_cast<uint8_t*>(storage.words)});
  return {Tile::Width::u16, storage.words, {}};
}

Tile gather_one(const TileLayers& tile, const Validity& validity, TileStorage& storage) {
  const Index depth = tile.depth[0];
  const bool is_plain = plainly_valid<1>(tile, depth, validity.plain_limit);
  Tile gathered = gather_floats<1>(tile, depth, is_plain, validity, storage);
  if (is_plain && depth <= 1) gathered.lit = find_lit<1>(lanes_of(tile, 0), storage.lit_alone);
  return gathered;
}

}  // namespace

LayerFunctions layer_table(Index lane_count) {
  return {from_planes, from_pixels, lane_count == 1 ? gather_one : gather};
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(layer_table);

LayerFunctions layer_functions(Index lane_count) { return RINGFOLD_FOR_TARGET(layer_table)(lane_count); }

}  // namespace ringfold::kernel
#endif
