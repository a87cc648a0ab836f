#include "compute/kernel/layers.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/layers.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/codec/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

using namespace codec::HWY_NAMESPACE;

constexpr Index width = hn::MaxLanes(bytes);
constexpr Index tile_values = tile_pixels * lanes;
alignas(64) constexpr uint8_t zeros[tile_values] = {};

HWY_INLINE bool any_set(Words value) { return !hn::AllTrue(words, hn::Eq(value, hn::Zero(words))); }

/// Gap pixels have every bit set, so without the mask no plane would ever look empty.
HWY_INLINE bool in_use(const uint8_t* plane, const uint8_t* used, Index size) {
  Words seen = hn::Zero(words);
  for (Index at = 0; at < size; at += words_bytes)
    seen = hn::OrAnd(seen, load_words(plane + at), load_words(used + at));
  return any_set(seen);
}

/// One tile's layer from its eight planes. Returns whether any bit is set.
HWY_INLINE bool to_layer(const uint8_t* const* planes, Index offset, const uint8_t* used, uint8_t* layer) {
  Words seen = hn::Zero(words);
  for (Index at = 0; at < row_bytes; at += words_bytes) {
    const Words mask = load_words(used + offset + at);
    Words rows[8];
    for (int i = 0; i < 8; ++i) {
      rows[i] = hn::And(load_words(planes[i] + offset + at), mask);
      seen = hn::Or(seen, rows[i]);
    }
    transpose_bits(rows);
    for (int i = 0; i < 8; ++i) store_words(rows[i], layer + i * row_bytes + at);
  }
  return any_set(seen);
}

void from_planes(const Planes& planes, Index pixel_bytes, const uint8_t* used, Index lane,
                 TileLayers* layers) {
  const auto* first = reinterpret_cast<const uint8_t*>(planes.first);
  const Index tiles = planes.tiles;
  const Index last = planes.stored - 1;
  const Index depth =
      in_use(first + last * planes.stride, used, tiles * row_bytes) ? pixel_bytes : ceil_div(last, 8);
  for (Index tile = 0; tile < tiles; ++tile) layers[tile].depth[lane] = 0;
  for (Index layer = 0; layer < depth; ++layer) {
    const uint8_t* eight[8];
    for (Index i = 0; i < 8; ++i) eight[i] = first + std::min(8 * layer + i, last) * planes.stride;
    for (Index tile = 0; tile < tiles; ++tile) {
      const Index needed =
          Index{to_layer(eight, tile * row_bytes, used, layers[tile].bytes[layer][lane])} * (layer + 1);
      layers[tile].depth[lane] = std::max<Index>(layers[tile].depth[lane], needed);
    }
  }
}

void from_pixels(const std::byte* pixels, Index pixel_bytes, const uint8_t* used, Index lane,
                 TileLayers& layers) {
  alignas(64) uint8_t buffer[max_layers * tile_pixels];
  alignas(64) uint8_t spare[max_layers * tile_pixels];
  const uint8_t* rows =
      groups_to_rows(reinterpret_cast<const uint8_t*>(pixels), 8 * pixel_bytes, buffer, spare);
  layers.depth[lane] = 0;
  for (Index layer = 0; layer < pixel_bytes; ++layer) {
    auto seen = hn::Zero(bytes);
    for (Index at = 0; at < row_bytes; at += width) {
      const auto mask = hn::LoadU(bytes, used + at);
      for (int i = 0; i < 8; ++i) {
        const auto row = hn::Load(bytes, rows + (i * pixel_bytes + layer) * row_bytes + at);
        const auto kept = hn::IfThenElseZero(hn::TestBit(mask, hn::Set(bytes, 1 << i)), row);
        hn::Store(kept, bytes, layers.bytes[layer][lane] + i * row_bytes + at);
        seen = hn::Or(seen, kept);
      }
    }
    if (!hn::AllTrue(bytes, hn::Eq(seen, hn::Zero(bytes)))) layers.depth[lane] = layer + 1;
  }
}

/// One layer from [lane][byte] to [position][lane]. Every vector width leaves the same order: pixel_at().
void transpose_lanes(const TileLayers& layers, Index layer, uint8_t* HWY_RESTRICT to) {
  const uint8_t* from[lanes];
  for (Index lane = 0; lane < lanes; ++lane)
    from[lane] = layer < layers.depth[lane] ? layers.bytes[layer][lane] : zeros;
  for (Index at = 0; at < tile_pixels; at += width) {
    uint8_t* const first = to + (at / row_bytes * row_bytes + at % row_bytes / 16) * lanes;
#if HWY_TARGET == HWY_SCALAR
    for (Index lane = 0; lane < lanes; ++lane) first[at % 16 * row_bytes + lane] = from[lane][at];
#else
    hn::Vec<decltype(bytes)> rows[lanes];
    hn::Vec<decltype(bytes)> zipped[lanes];
    for (Index lane = 0; lane < lanes; ++lane) rows[lane] = hn::Load(bytes, from[lane] + at);
#pragma GCC unroll 4
    for (int round = 0; round < 4; ++round) {
      for (int i = 0; i < 8; ++i) {
        zipped[2 * i] = hn::InterleaveLower(bytes, rows[i], rows[i + 8]);
        zipped[2 * i + 1] = hn::InterleaveUpper(bytes, rows[i], rows[i + 8]);
      }
      for (Index i = 0; i < lanes; ++i) rows[i] = zipped[i];
    }
    for (Index i = 0; i < lanes; ++i) hn::Store(rows[i], bytes, first + i * row_bytes);
#endif
  }
}

/// Whether the tile can skip the tests for invalid values, judging by its top layer.
bool plainly_valid(const TileStorage& storage, Index depth, Index limit) {
  if (depth > 2 || limit < 0) return false;
  if (limit >= (Index{1} << 8 * depth) - 1) return true;
  const Index top_limit = ((limit + 1) >> 8 * (depth - 1)) - 1;
  if (top_limit < 0) return false;
  auto highest = hn::Set(bytes, top_limit);
  for (Index at = 0; at < tile_values; at += width)
    highest = hn::Max(highest, hn::Load(bytes, storage.bytes[depth - 1] + at));
  return hn::AllTrue(bytes, hn::Eq(highest, hn::Set(bytes, top_limit)));
}

void join_two_layers(TileStorage& storage) {
  const hn::CappedTag<std::uint16_t, 32> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  for (Index at = 0; at < tile_values; at += hn::MaxLanes(wide)) {
    const auto low = hn::PromoteTo(wide, hn::Load(narrow, storage.bytes[0] + at));
    const auto high = hn::PromoteTo(wide, hn::Load(narrow, storage.bytes[1] + at));
    hn::Store(hn::Or(low, hn::ShiftLeft<8>(high)), wide, storage.words + at);
  }
}

/// The general route: any value of any type. T is the 32-bit type in which the range is tested.
template <class T>
bool join_as_floats(Index depth, const Validity& validity, TileStorage& storage) {
  const hn::CappedTag<float, lanes> floats;
  const hn::Rebind<std::uint32_t, decltype(floats)> bits;
  const hn::Rebind<uint8_t, decltype(floats)> narrow;
  const hn::Rebind<T, decltype(floats)> typed;
  const auto lowest = hn::Set(typed, static_cast<T>(validity.lowest));
  const auto highest = hn::Set(typed, static_cast<T>(validity.highest));
  const int sign_shift = 32 - 8 * static_cast<int>(size_of(validity.type));
  const uint8_t* from[max_layers];
  for (Index layer = 0; layer < max_layers; ++layer)
    from[layer] = layer < depth ? storage.bytes[layer] : zeros;

  bool any_invalid = false;
  for (Index position = 0; position < tile_pixels; ++position) {
    bool invalid = false;
    for (Index at = position * lanes; at < (position + 1) * lanes; at += hn::MaxLanes(floats)) {
      auto joined = hn::Zero(bits);
      for (Index layer = max_layers - 1; layer >= 0; --layer) {
        joined = hn::Or(hn::ShiftLeft<8>(joined), hn::PromoteTo(bits, hn::Load(narrow, from[layer] + at)));
      }
      auto raw = hn::BitCast(typed, joined);
      auto value = hn::BitCast(floats, joined);
      if constexpr (std::is_same_v<T, std::int32_t>) {
        raw = hn::ShiftRightSame(hn::ShiftLeftSame(raw, sign_shift), sign_shift);
      }
      if constexpr (std::is_integral_v<T>) value = hn::ConvertTo(floats, raw);
      auto bad =
          hn::Or(hn::RebindMask(floats, hn::Or(hn::Lt(raw, lowest), hn::Gt(raw, highest))), hn::IsNaN(value));
      for (const Validity::Dummy& dummy : validity.dummies) {
        bad = hn::Or(bad,
                     hn::Le(hn::AbsDiff(value, hn::Set(floats, dummy.value)), hn::Set(floats, dummy.delta)));
      }
      hn::Store(hn::IfThenElse(bad, hn::NaN(floats), value), floats, storage.floats + at);
      invalid |= !hn::AllFalse(floats, bad);
    }
    storage.invalid[position] = static_cast<uint8_t>(invalid);
    any_invalid |= invalid;
  }
  return any_invalid;
}

/// Lists the positions that are not 0 in every lane of a one-layer tile, unless they are too many to gain by.
std::optional<std::span<const std::uint16_t>> find_lit(const TileLayers& layers, TileStorage& storage) {
  constexpr Index most_per_row = 24;
  const hn::CappedTag<uint8_t, 16> quarter;
  std::size_t count = 0;
  for (Index row = 0; row < tile_pixels; row += row_bytes) {
    alignas(64) uint8_t seen[row_bytes];
    for (Index at = 0; at < row_bytes; at += width) {
      auto any = hn::Zero(bytes);
      for (Index lane = 0; lane < lanes; ++lane) {
        any =
            hn::Or(any, hn::Load(bytes, (layers.depth[lane] > 0 ? layers.bytes[0][lane] : zeros) + row + at));
      }
      hn::Store(any, bytes, seen + at);
    }
    alignas(64) uint8_t by_position[row_bytes];
    for (Index at = 0; at < 16; at += hn::MaxLanes(quarter)) {
      hn::StoreInterleaved4(hn::Load(quarter, seen + at), hn::Load(quarter, seen + 16 + at),
                            hn::Load(quarter, seen + 32 + at), hn::Load(quarter, seen + 48 + at), quarter,
                            by_position + 4 * at);
    }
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
    for (Index done = 0; done < found; done += 8) {
      for (Index i = 0; i < 8; ++i, lit &= lit - 1)
        storage.lit[count + done + i] = row + std::countr_zero(lit);
    }
    count += found;
  }
  return std::span(storage.lit, count);
}

Tile gather(const TileLayers& layers, const Validity& validity, TileStorage& storage) {
  const Index depth = *std::max_element(layers.depth.begin(), layers.depth.end());
  for (Index layer = 0; layer < depth; ++layer) transpose_lanes(layers, layer, storage.bytes[layer]);
  if (plainly_valid(storage, depth, validity.plain_limit)) {
    if (depth == 0) return {Tile::Width::u8, zeros, std::span<const std::uint16_t>()};
    if (depth == 1) return {Tile::Width::u8, storage.bytes[0], find_lit(layers, storage)};
    join_two_layers(storage);
    return {Tile::Width::u16, storage.words, {}};
  }
  const auto join = with_pixel_type(validity.type, [](auto zero) {
    using T = decltype(zero);
    using Whole = std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>;
    return &join_as_floats<std::conditional_t<std::is_integral_v<T>, Whole, float>>;
  });
  return {Tile::Width::f32, storage.floats, {}, join(depth, validity, storage) ? storage.invalid : nullptr};
}

}  // namespace

LayerFunctions layer_table() { return {from_planes, from_pixels, gather}; }

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(layer_table);

LayerFunctions layer_functions() { return HWY_DYNAMIC_DISPATCH(layer_table)(); }

}  // namespace ringfold::kernel
#endif
