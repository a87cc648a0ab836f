#include "compute/kernel/walk.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/walk.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, lanes> floats;
constexpr hn::CappedTag<double, lanes / 2> doubles;
constexpr hn::Rebind<float, decltype(doubles)> half_floats;
constexpr Index stride = lanes / Entry::scale;  ///< From an entry's index to its first lane.

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_raw(Tag tag, const T* values) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::Load(tag, values);
  } else {
    return hn::ConvertTo(
        tag, hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(), hn::Load(hn::Rebind<T, Tag>(), values)));
  }
}

/// Only float tiles can hold invalid pixels.
template <class T, class Vector>
HWY_INLINE Vector unless_invalid(Vector raw, Vector value) {
  if constexpr (std::is_same_v<T, float>) return hn::IfThenZeroElse(hn::IsNaN(raw), value);
  return value;
}

template <class Tag>
HWY_INLINE void add_to(Tag tag, hn::TFromD<Tag>* total, hn::Vec<Tag> amount) {
  hn::Store(hn::Add(hn::Load(tag, total), amount), tag, total);
}

template <class T, bool with_dark, bool with_variance>
void add_entries(const Walk& walk, float floor, float* HWY_RESTRICT slots) {
  const T* HWY_RESTRICT values = static_cast<const T*>(walk.tile.values);
  const float* HWY_RESTRICT dark = walk.dark;
  const auto least = hn::Set(floats, floor);
  const Entry* const end = walk.entries.data() + walk.entries.size();
#pragma GCC unroll 4
  for (const Entry* entry = walk.entries.data(); entry != end; ++entry) {
    const auto weight = hn::Set(floats, entry->weight);
    const Index position = entry->position;
    float* const slot = slots + entry->slot * stride * (with_variance ? 2 : 1);
    for (Index lane = 0; lane < lanes; lane += hn::MaxLanes(floats)) {
      const auto raw = load_raw(floats, values + position * stride + lane);
      auto signal = raw;
      if constexpr (with_dark) signal = hn::Sub(raw, hn::Set(floats, dark[position / Entry::scale]));
      add_to(floats, slot + lane, hn::Mul(weight, unless_invalid<T>(raw, signal)));
      if constexpr (with_variance) {
        const auto variance = unless_invalid<T>(raw, hn::Max(raw, least));
        add_to(floats, slot + lanes + lane, hn::Mul(hn::Mul(weight, weight), variance));
      }
    }
  }
}

template <bool with_dark, bool with_variance>
void add_by_width(const Walk& walk, float floor, float* slots) {
  switch (walk.tile.width) {
    case Tile::Width::u8:
      return add_entries<std::uint8_t, with_dark, with_variance>(walk, floor, slots);
    case Tile::Width::u16:
      return add_entries<std::uint16_t, with_dark, with_variance>(walk, floor, slots);
    case Tile::Width::f32:
      return add_entries<float, with_dark, with_variance>(walk, floor, slots);
  }
}

void add_signal(const Walk& walk, float* slots) {
  (walk.dark != nullptr ? add_by_width<true, false> : add_by_width<false, false>)(walk, 0, slots);
}

void add_signal_and_variance(const Walk& walk, float floor, float* slots) {
  (walk.dark != nullptr ? add_by_width<true, true> : add_by_width<false, true>)(walk, floor, slots);
}

template <class T>
void add_moments_of(const Walk& walk, const std::uint32_t* slot_bin, const float* normalization,
                    double* moments) {
  const T* values = static_cast<const T*>(walk.tile.values);
  for (const Entry& entry : walk.entries) {
    const Index position = entry.position / Entry::scale;
    const auto dark = hn::Set(half_floats, walk.dark != nullptr ? walk.dark[position] : 0);
    const auto weight = hn::Set(doubles, entry.weight);
    const auto share = hn::Set(doubles, double{entry.weight} * normalization[position]);
    double* const bin = moments + Index{slot_bin[entry.slot / Entry::scale]} * 2 * lanes;
    for (Index lane = 0; lane < lanes; lane += hn::MaxLanes(doubles)) {
      const auto raw = load_raw(half_floats, values + position * lanes + lane);
      const auto signal = hn::Mul(weight, hn::PromoteTo(doubles, unless_invalid<T>(raw, hn::Sub(raw, dark))));
      add_to(doubles, bin + lane, hn::Mul(signal, signal));
      add_to(doubles, bin + lanes + lane, hn::Mul(signal, share));
    }
  }
}

void add_moments(const Walk& walk, const std::uint32_t* slot_bin, const float* normalization,
                 double* moments) {
  switch (walk.tile.width) {
    case Tile::Width::u8:
      return add_moments_of<std::uint8_t>(walk, slot_bin, normalization, moments);
    case Tile::Width::u16:
      return add_moments_of<std::uint16_t>(walk, slot_bin, normalization, moments);
    case Tile::Width::f32:
      return add_moments_of<float>(walk, slot_bin, normalization, moments);
  }
}

void add_where_invalid(const float* pixel, std::span<const double> amounts, double* totals) {
  for (Index lane = 0; lane < lanes; lane += hn::MaxLanes(doubles)) {
    const auto invalid = hn::IsNaN(hn::PromoteTo(doubles, hn::Load(half_floats, pixel + lane)));
    for (std::size_t i = 0; i < amounts.size(); ++i) {
      add_to(doubles, totals + i * lanes + lane, hn::IfThenElseZero(invalid, hn::Set(doubles, amounts[i])));
    }
  }
}

void fold(float* slots, std::span<const std::uint32_t> slot_bin, Index values, double* totals) {
  constexpr std::size_t ahead = 16;  // A cake's totals are far larger than the cache.
  for (std::size_t i = 0; i < slot_bin.size(); ++i, slots += values) {
    const double* const later = totals + slot_bin[i + ahead < slot_bin.size() ? i + ahead : i] * values;
    double* const bin = totals + slot_bin[i] * values;
    for (Index at = 0; at < values; at += hn::MaxLanes(doubles)) {
      __builtin_prefetch(later + at);
      add_to(doubles, bin + at, hn::PromoteTo(doubles, hn::Load(half_floats, slots + at)));
      hn::Store(hn::Zero(half_floats), half_floats, slots + at);
    }
  }
}

}  // namespace

WalkFunctions walk_table() {
  return {add_signal, add_signal_and_variance, add_moments, add_where_invalid, fold};
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(walk_table);

WalkFunctions walk_functions() { return HWY_DYNAMIC_DISPATCH(walk_table)(); }

}  // namespace ringfold::kernel
#endif
