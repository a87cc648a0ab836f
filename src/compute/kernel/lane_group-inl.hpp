// As many frames of one bin as a vector holds, and sums over their pixels. Highway includes this once per
// target.
#if defined(RINGFOLD_LANE_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_LANE_GROUP_INL
#undef RINGFOLD_LANE_GROUP_INL
#else
#define RINGFOLD_LANE_GROUP_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "compute/kernel/robust_bin.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, lanes> floats;
constexpr hn::Rebind<std::int32_t, decltype(floats)> integers;
using Floats = hn::Vec<decltype(floats)>;
using Chosen = hn::Mask<decltype(floats)>;
constexpr Index group_lanes = hn::MaxLanes(floats);

class LaneGroup {
 public:
  LaneGroup(const RobustBin& bin, Index first_lane)
      : rule_(&bin.rule),
        pixels_(bin.pixels),
        words_(bin.values + first_lane * sizeof(std::uint16_t)),
        floats_(bin.values + first_lane * sizeof(float)),
        size_(std::min(group_lanes, bin.frames - first_lane)) {}

  const matrix::OutputRule& rule() const { return *rule_; }
  std::span<const BinPixel> pixels() const { return pixels_; }
  Index size() const { return size_; }

  /// NaN where the pixel is invalid. The lanes from size() on hold anything.
  HWY_INLINE Floats raw(const BinPixel& pixel) const {
    if ((pixel.place & 1) != 0)
      return hn::LoadU(floats, reinterpret_cast<const float*>(floats_ + (pixel.place - 1)));
    const hn::Rebind<std::uint16_t, decltype(floats)> words;
    const auto* from = reinterpret_cast<const std::uint16_t*>(words_ + pixel.place);
    return hn::ConvertTo(floats, hn::PromoteTo(integers, hn::LoadU(words, from)));
  }

  /// Asks for the values of a pixel some way after the `i`th.
  HWY_INLINE void prefetch_after(Index i) const {
    codec::prefetch_after(words_, pixels_.data()[i + RobustBin::ahead].place);
  }

 private:
  const matrix::OutputRule* rule_;
  std::span<const BinPixel> pixels_;
  const std::byte* words_;
  const std::byte* floats_;
  Index size_;
};

/// The signal over the normalisation, by which pixels are judged.
HWY_INLINE Floats corrected(const BinPixel& pixel, Floats raw) {
  return hn::Div(hn::Sub(raw, hn::Set(floats, pixel.dark)), hn::Set(floats, pixel.normalization));
}

struct LaneSums {
  enum Term { signal, normalization, count, signal_squares, cross, squares, variance, terms };
  alignas(std::min<Index>(8 * group_lanes, 64)) double sums[terms][group_lanes];

  BinSums of(Index lane, bool azimuthal) const {
    return {sums[signal][lane], sums[normalization][lane],
            sums[count][lane],  sums[azimuthal ? signal_squares : variance][lane],
            sums[cross][lane],  sums[squares][lane]};
  }

  HWY_INLINE void add(const LaneSums& other) {
    for (int term = 0; term < terms; ++term) {
      for (Index lane = 0; lane < group_lanes; ++lane) sums[term][lane] += other.sums[term][lane];
    }
  }
};

/// Some pixels, each with the lanes in which it counts, on their way into sums. Elsewhere a pixel adds 0,
/// which changes no bit.
class Terms {
 public:
  static constexpr Index capacity = 64;

  explicit Terms(const matrix::OutputRule& rule)
      : floor_(rule.poisson_floor ? 1 : 0),
        counts_photons_(counts_photons(rule.error_model)),
        has_variance_(counts_photons_ || rule.error_model == ErrorModel::variance) {}

  HWY_INLINE void set(Index i, const BinPixel& pixel, Floats raw, Chosen counts) {
    normalization_[i] = pixel.normalization;
    hn::Store(hn::IfThenElseZero(counts, hn::Set(floats, pixel.weight)), floats, weight_[i]);
    hn::Store(hn::IfThenElseZero(counts, hn::Sub(raw, hn::Set(floats, pixel.dark))), floats, signal_[i]);
    if (!has_variance_) return;
    const Floats variance =
        counts_photons_ ? hn::Max(raw, hn::Set(floats, floor_)) : hn::Set(floats, pixel.variance);
    hn::Store(hn::IfThenElseZero(counts, variance), floats, variance_[i]);
  }

  /// Adds the first `size` to `from`, one after the other, and calls meanwhile(i) for each.
  template <class Meanwhile>
  HWY_INLINE void add_to(const LaneSums& from, LaneSums& to, Index size, Meanwhile meanwhile) const {
    const bool has_variance = has_variance_;
    const hn::CappedTag<double, group_lanes> doubles;
    const hn::Rebind<float, decltype(doubles)> narrow;
    for (Index lane = 0; lane < group_lanes; lane += hn::MaxLanes(doubles)) {
      hn::Vec<decltype(doubles)> totals[LaneSums::terms];
      for (int term = 0; term < LaneSums::terms; ++term)
        totals[term] = hn::Load(doubles, from.sums[term] + lane);
      for (Index i = 0; i < size; ++i) {
        if (lane == 0) meanwhile(i);
        const auto weight = hn::PromoteTo(doubles, hn::Load(narrow, weight_[i] + lane));
        const auto signal = hn::Mul(weight, hn::PromoteTo(doubles, hn::Load(narrow, signal_[i] + lane)));
        const auto share = hn::Mul(weight, hn::Set(doubles, normalization_[i]));
        const hn::Vec<decltype(doubles)> amounts[] = {
            signal, share, weight, hn::Mul(signal, signal), hn::Mul(signal, share), hn::Mul(share, share)};
        for (int term = 0; term < LaneSums::variance; ++term)
          totals[term] = hn::Add(totals[term], amounts[term]);
        if (!has_variance) continue;
        const auto variance = hn::PromoteTo(doubles, hn::Load(narrow, variance_[i] + lane));
        totals[LaneSums::variance] =
            hn::Add(totals[LaneSums::variance], hn::Mul(hn::Mul(weight, weight), variance));
      }
      for (int term = 0; term < LaneSums::terms; ++term)
        hn::Store(totals[term], doubles, to.sums[term] + lane);
    }
  }

 private:
  alignas(64) float weight_[capacity][group_lanes];
  alignas(64) float signal_[capacity][group_lanes];
  alignas(64) float variance_[capacity][group_lanes];
  double normalization_[capacity];
  float floor_;
  bool counts_photons_;
  bool has_variance_;
};

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
