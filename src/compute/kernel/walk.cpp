#include "compute/kernel/walk.hpp"

#include <algorithm>
#include <cmath>

#include "compute/codec/aligned.hpp"
#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/walk.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Stands for the floats of a tile that has invalid pixels.
struct FloatOrNan {
  float value;
};

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_raw(Tag tag, const T* values) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return hn::Load(tag, reinterpret_cast<const float*>(values));
  } else {
    return hn::ConvertTo(
        tag, hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(), hn::Load(hn::Rebind<T, Tag>(), values)));
  }
}

template <class T, class Vector>
HWY_INLINE Vector unless_invalid(Vector raw, Vector value) {
  if constexpr (std::is_same_v<T, FloatOrNan>) return hn::IfThenZeroElse(hn::IsNaN(raw), value);
  return value;
}

template <class Tag>
HWY_INLINE void add_to(Tag tag, hn::TFromD<Tag>* total, hn::Vec<Tag> amount) {
  hn::Store(hn::Add(hn::Load(tag, total), amount), tag, total);
}

/// The matrix comes from main memory, so each cache line of entries asks for a later one.
template <class Visit>
HWY_INLINE void for_each_entry(std::span<const Entry> entries, Visit visit) {
  constexpr int per_line = 64 / sizeof(Entry);
  const Entry* entry = entries.data();
  const Entry* const end = entry + entries.size();
  for (; end - entry >= per_line; entry += per_line) {
    codec::prefetch_after(entry, 4096);
#pragma GCC unroll 8
    for (int i = 0; i < per_line; ++i) visit(entry[i]);
  }
  for (; entry != end; ++entry) visit(*entry);
}

/// One frame, in plain code. Each lane of the vectors below does the very same.
template <bool with_dark, bool with_variance, class T>
void add_entries_of_one(const Walk& walk, const T* values, float floor, float* HWY_RESTRICT slots) {
  const auto* HWY_RESTRICT raws = reinterpret_cast<const float*>(values);
  const float* HWY_RESTRICT dark = walk.dark;
  for_each_entry(walk.entries, [=](const Entry& entry) HWY_ATTR {
    const std::size_t position = std::size_t{entry.position} / Entry::scale;
    const std::size_t slot = std::size_t{entry.slot} / Entry::scale * (with_variance ? 2 : 1);
    const float raw = raws[position];
    if (std::is_same_v<T, FloatOrNan> && std::isnan(raw)) return;
    slots[slot] += entry.weight * (with_dark ? raw - dark[position] : raw);
    if constexpr (with_variance) slots[slot + 1] += entry.weight * entry.weight * std::max(raw - floor, 0.0F);
  });
}

template <Index lane_count>
struct Walker {
  static constexpr hn::CappedTag<float, lane_count> floats{};
  static constexpr hn::CappedTag<double, std::min<Index>(lane_count, 8)> doubles{};
  static constexpr hn::Rebind<float, decltype(doubles)> half_floats{};

  static constexpr Index stride = lanes / Entry::scale;  ///< From an entry's index to its first lane.

  /// Calls run(values), with the type that the tile has.
  template <class Run>
  static void with_values(const Tile& tile, Run run) {
    if constexpr (lane_count > 1) {
      if (tile.width == Tile::Width::u8) return run(static_cast<const std::uint8_t*>(tile.values));
      if (tile.width == Tile::Width::u16) return run(static_cast<const std::uint16_t*>(tile.values));
    }
    if (tile.invalid != nullptr) return run(static_cast<const FloatOrNan*>(tile.values));
    run(static_cast<const float*>(tile.values));
  }

  template <bool with_dark, bool with_variance, class T>
  static void add_entries(const Walk& walk, const T* HWY_RESTRICT values, float floor,
                          float* HWY_RESTRICT slots) {
    if constexpr (lane_count == 1)
      return add_entries_of_one<with_dark, with_variance>(walk, values, floor, slots);
    const float* HWY_RESTRICT dark = walk.dark;
    const auto least = hn::Set(floats, floor);
    for_each_entry(walk.entries, [=](const Entry& entry) HWY_ATTR {
      const auto weight = hn::Set(floats, entry.weight);
      const std::size_t position = entry.position;
      float* slot = slots + entry.slot * stride * (with_variance ? 2 : 1);
      asm("" : "+r"(slot));  // Or GCC works out each vector's address anew.
      for (Index lane = 0; lane < lane_count; lane += hn::MaxLanes(floats)) {
        const auto raw = load_raw(floats, values + position * stride + lane);
        auto signal = raw;
        if constexpr (with_dark) signal = hn::Sub(raw, hn::Set(floats, dark[position / Entry::scale]));
        add_to(floats, slot + lane, hn::Mul(weight, unless_invalid<T>(raw, signal)));
        if constexpr (with_variance) {
          const auto excess = unless_invalid<T>(raw, hn::Max(hn::Sub(raw, least), hn::Zero(floats)));
          add_to(floats, slot + lane_count + lane, hn::Mul(hn::Mul(weight, weight), excess));
        }
      }
    });
  }

  template <bool with_variance>
  static void add_sums(const Walk& walk, float floor, float* slots) {
    with_values(walk.tile, [&](const auto* values) {
      if (walk.dark != nullptr) return add_entries<true, with_variance>(walk, values, floor, slots);
      add_entries<false, with_variance>(walk, values, floor, slots);
    });
  }

  static void add_signal(const Walk& walk, float* slots) { add_sums<false>(walk, 0, slots); }

  template <class T>
  static void add_moments_of(const Walk& walk, const T* values, const std::uint32_t* slot_bin,
                             const float* normalization, double* moments) {
    for (const Entry& entry : walk.entries) {
      const Index position = entry.position / Entry::scale;
      const auto dark = hn::Set(half_floats, walk.dark != nullptr ? walk.dark[position] : 0);
      const auto weight = hn::Set(doubles, entry.weight);
      const auto share = hn::Set(doubles, double{entry.weight} * normalization[position]);
      double* const bin = moments + Index{slot_bin[entry.slot / Entry::scale]} * 2 * lane_count;
      for (Index lane = 0; lane < lane_count; lane += hn::MaxLanes(doubles)) {
        const auto raw = load_raw(half_floats, values + position * lane_count + lane);
        const auto signal =
            hn::Mul(weight, hn::PromoteTo(doubles, unless_invalid<T>(raw, hn::Sub(raw, dark))));
        add_to(doubles, bin + lane, hn::Mul(signal, signal));
        add_to(doubles, bin + lane_count + lane, hn::Mul(signal, share));
      }
    }
  }

  static void add_moments(const Walk& walk, const std::uint32_t* slot_bin, const float* normalization,
                          double* moments) {
    with_values(walk.tile,
                [&](const auto* values) { add_moments_of(walk, values, slot_bin, normalization, moments); });
  }

  static void add_where_invalid(const float* pixel, std::span<const double> amounts, double* totals) {
    for (Index lane = 0; lane < lane_count; lane += hn::MaxLanes(doubles)) {
      const auto invalid = hn::IsNaN(hn::PromoteTo(doubles, hn::Load(half_floats, pixel + lane)));
      for (std::size_t i = 0; i < amounts.size(); ++i) {
        add_to(doubles, totals + i * lane_count + lane,
               hn::IfThenElseZero(invalid, hn::Set(doubles, amounts[i])));
      }
    }
  }

  template <Index values>
  static void fold_slots(float* slots, std::span<const std::uint32_t> slot_bin, double* totals) {
    constexpr std::size_t ahead = 16;  // A cake's totals are far larger than the cache.
    for (std::size_t i = 0; i < slot_bin.size(); ++i, slots += values) {
      const double* const later = totals + slot_bin[i + ahead < slot_bin.size() ? i + ahead : i] * values;
      for (Index at = 0; at < values; at += 8) __builtin_prefetch(later + at);
      double* const bin = totals + slot_bin[i] * values;
      for (Index at = 0; at < values; at += hn::MaxLanes(doubles)) {
        add_to(doubles, bin + at, hn::PromoteTo(doubles, hn::Load(half_floats, slots + at)));
      }
      for (Index at = 0; at < values; at += hn::MaxLanes(floats))
        hn::Store(hn::Zero(floats), floats, slots + at);
    }
  }

  static void fold(float* slots, std::span<const std::uint32_t> slot_bin, Index values, double* totals) {
    (values == lane_count ? fold_slots<lane_count> : fold_slots<2 * lane_count>)(slots, slot_bin, totals);
  }

  static WalkFunctions table() { return {add_signal, add_sums<true>, add_moments, add_where_invalid, fold}; }
};

}  // namespace

WalkFunctions walk_table(Index lane_count) {
  return lane_count == 1 ? Walker<1>::table() : Walker<lanes>::table();
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(walk_table);

WalkFunctions walk_functions(Index lane_count) { return RINGFOLD_FOR_NARROW_STORES(walk_table)(lane_count); }

}  // namespace ringfold::kernel
#endif
