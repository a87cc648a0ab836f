// Weighted quantiles in lanes, without sorting. Highway includes this once per target.
//
// In order of value, and then of place, each pixel of a bin covers an interval of the cumulative weight x
// normalisation. Those are kept whose interval lies between the two quantiles, or holds both. The shares are
// whole numbers, about 2^30 in all, so that their sums are exact in any order.
#if defined(RINGFOLD_QUANTILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_QUANTILES_INL
#undef RINGFOLD_QUANTILES_INL
#else
#define RINGFOLD_QUANTILES_INL
#endif

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "compute/kernel/lane_group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {

using Integers = hn::Vec<decltype(integers)>;
using IntegerMask = hn::Mask<decltype(integers)>;
constexpr std::int32_t no_key = std::numeric_limits<std::int32_t>::max();

inline void set_shares(std::span<const BinPixel> pixels, codec::AlignedVector<std::int32_t>& shares) {
  const auto share_of = [](const BinPixel& pixel) {
    return std::abs(double{pixel.weight} * pixel.normalization);
  };
  std::array<double, 4> parts{0x1p-300};  // Less than any product of two floats.
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    parts = {parts[1], parts[2], parts[3], parts[0] + share_of(pixels[i])};
  }
  const double total = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  // A power of two keeps simple ratios exact. Rounding adds up to 1 for each pixel.
  const double scale =
      std::ldexp(1.0, 30 - std::ilogb(total * (1.001 + static_cast<double>(pixels.size()) * 0x1p-29)));
  if (shares.size() < pixels.size()) shares.resize(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    shares[i] = static_cast<std::int32_t>(share_of(pixels[i]) * scale + 0.5);
    shares[i] = std::max(shares[i], 1);
  }
}

/// For each lane, the pixels whose keys are from `low` to `high`, and the interval that they cover.
struct Bracket {
  Integers low;
  Integers high;
  Integers begin;
  Integers end;
};

/// A bin's values as integers that sort alike, with no_key for the invalid ones.
class Ranking {
 public:
  Ranking(const LaneGroup group, RobustScratch& scratch)
      : size_(std::ssize(group.pixels())), stride_(group.size()), shares_(scratch.shares.data()) {
    if (std::ssize(scratch.keys) < size_ * stride_ + group_lanes)
      scratch.keys.resize(size_ * stride_ + group_lanes);
    std::int32_t* const keys = scratch.keys.data();
    keys_ = keys;
    const Integers none = hn::Set(integers, no_key);
    const Chosen in_use = hn::FirstN(floats, group.size());
    Integers lowest = none;
    Integers highest = hn::Not(none);
    Integers total = hn::Zero(integers);
    for (Index i = 0, size = size_, stride = stride_; i < size; ++i) {
      const BinPixel& pixel = group.pixels()[i];
      group.prefetch_after(i);
      const Floats value = hn::Add(corrected(pixel, group.raw(pixel)), hn::Zero(floats));  // -0 becomes +0.
      const IntegerMask valid = hn::RebindMask(integers, hn::AndNot(hn::IsNaN(value), in_use));
      const Integers bits = hn::BitCast(integers, value);
      const Integers ordered = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), none));
      const Integers key = hn::IfThenElse(valid, ordered, none);
      hn::StoreU(key, integers, keys + i * stride);
      lowest = hn::Min(lowest, key);
      highest = hn::Max(highest, hn::IfThenElse(valid, ordered, hn::Not(none)));
      total = hn::Add(total, hn::IfThenElseZero(valid, share(i)));
    }
    all_ = {lowest, highest, hn::Zero(integers), total};
  }

  /// Its `low` is above its `high` in a lane without valid pixels.
  const Bracket& all() const { return all_; }
  HWY_INLINE Integers key(Index i) const { return hn::LoadU(integers, keys_ + i * stride_); }
  HWY_INLINE Integers share(Index i) const { return hn::Set(integers, shares_[i]); }

  /// Bisects down to the one key whose pixels cover the `target`th unit.
  Bracket find(Integers target, Bracket left) const {
    const hn::RebindToUnsigned<decltype(integers)> naturals;
    for (IntegerMask open; !hn::AllFalse(integers, open = hn::Lt(left.low, left.high));) {
      const Integers middle =
          hn::Add(hn::And(left.low, left.high), hn::ShiftRight<1>(hn::Xor(left.low, left.high)));
      const Integers cut = hn::Add(middle, hn::Set(integers, 1));
      // Counted round from the cut, the nearest key is the first above it and the furthest the last below.
      // Moving to these, and not to the cut, steps over gaps and ends at once among equal values.
      auto nearest = hn::Set(naturals, 0xFFFFFFFF);
      auto furthest = hn::Zero(naturals);
      Integers below = hn::Zero(integers);
#pragma GCC unroll 4
      for (Index i = 0; i < size_; ++i) {
        below = hn::Add(below, hn::IfThenElseZero(hn::Lt(key(i), cut), share(i)));
        const auto distance = hn::Sub(hn::BitCast(naturals, key(i)), hn::BitCast(naturals, cut));
        nearest = hn::Min(nearest, distance);
        furthest = hn::Max(furthest, distance);
      }
      const IntegerMask rises = hn::And(open, hn::Lt(below, target));
      const IntegerMask falls = hn::AndNot(rises, open);
      const auto from_cut = hn::BitCast(naturals, cut);
      left.low = hn::IfThenElse(rises, hn::BitCast(integers, hn::Add(from_cut, nearest)), left.low);
      left.begin = hn::IfThenElse(rises, below, left.begin);
      left.high = hn::IfThenElse(falls, hn::BitCast(integers, hn::Add(from_cut, furthest)), left.high);
      left.end = hn::IfThenElse(falls, below, left.end);
    }
    return left;
  }

 private:
  Bracket all_{};
  Index size_;
  Index stride_;
  const std::int32_t* shares_;
  const std::int32_t* keys_ = nullptr;
};

/// A quantile of each lane's total, rounded either way. Both are the same where it is a whole number.
struct Quantile {
  Integers down;
  Integers up;

  Quantile(double fraction, Integers total) {
    alignas(64) std::int32_t totals[group_lanes];
    alignas(64) std::int32_t rounded[2][group_lanes];
    hn::Store(total, integers, totals);
    for (Index lane = 0; lane < group_lanes; ++lane) {
      constexpr double slack = 1e-3;  // A fraction such as 0.2 is not exact.
      rounded[0][lane] = static_cast<std::int32_t>(std::floor(fraction * totals[lane] + slack));
      rounded[1][lane] = static_cast<std::int32_t>(std::ceil(fraction * totals[lane] - slack));
    }
    down = hn::Load(integers, rounded[0]);
    up = hn::Load(integers, rounded[1]);
  }
};

inline LaneSums keep_quantiles(const LaneGroup& group, RobustScratch& scratch) {
  const Ranking ranking(group, scratch);
  const Bracket& all = ranking.all();
  const Quantile low(group.rule().quantile_low, all.end);
  const Quantile high(group.rule().quantile_high, all.end);
  const Bracket first = ranking.find(low.up, all);
  const Integers last_unit = hn::Min(hn::Add(high.down, hn::Set(integers, 1)), all.end);
  const IntegerMask goes_on = hn::Lt(first.end, last_unit);
  const Bracket last = ranking.find(
      last_unit, {first.low, hn::IfThenElse(goes_on, all.high, first.high), first.begin, all.end});

  LaneSums sums{};
  Terms terms(group.rule());
  Index waiting = 0;
  const auto add_waiting = [&]() HWY_ATTR {
    terms.add_to(sums, sums, std::exchange(waiting, 0), [](Index /*i*/) {});
  };
  const IntegerMask is_empty = hn::Gt(all.low, all.high);
  Integers in_first = first.begin;
  Integers in_last = last.begin;
  for (Index i = 0; i < std::ssize(group.pixels()); ++i) {
    const Integers key = ranking.key(i);
    const IntegerMask outside = hn::Or(is_empty, hn::Or(hn::Lt(key, first.low), hn::Gt(key, last.low)));
    if (hn::AllTrue(integers, outside)) continue;
    // Whatever lies between the two keys is kept. Pixels with one of them follow each other by place.
    const IntegerMask is_first = hn::Eq(key, first.low);
    const IntegerMask is_last = hn::Eq(key, last.low);
    const Integers begin = hn::IfThenElse(is_first, in_first, in_last);
    in_first = hn::Add(in_first, hn::IfThenElseZero(is_first, ranking.share(i)));
    in_last = hn::Add(in_last, hn::IfThenElseZero(is_last, ranking.share(i)));
    const Integers end = hn::IfThenElse(is_first, in_first, in_last);
    const IntegerMask sticks_out = hn::Or(hn::Lt(begin, low.up), hn::Gt(end, high.down));
    const IntegerMask falls_short = hn::Or(hn::Gt(begin, low.down), hn::Lt(end, high.up));
    const IntegerMask dropped =
        hn::Or(outside, hn::And(hn::Or(is_first, is_last), hn::And(sticks_out, falls_short)));
    if (hn::AllTrue(integers, dropped)) continue;
    const BinPixel& pixel = group.pixels()[i];
    terms.set(waiting++, pixel, group.raw(pixel), hn::RebindMask(floats, hn::Not(dropped)));
    if (waiting == Terms::capacity) add_waiting();
  }
  add_waiting();
  return sums;
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
