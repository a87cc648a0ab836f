// Sigma clipping in lanes. Highway includes this once per target.
//
// A bin is summed in blocks of pixels, each with its lowest and highest value. After the first round only the
// blocks that lose a pixel are summed again. Taking the lost pixels from the sums would be quicker still, but
// a hot pixel would take the others' digits with it.
#if defined(RINGFOLD_CLIPPING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CLIPPING_INL
#undef RINGFOLD_CLIPPING_INL
#else
#define RINGFOLD_CLIPPING_INL
#endif

#include <cmath>
#include <limits>
#include <numbers>

#include "compute/kernel/lane_group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// A range of corrected values for each lane.
struct Bands {
  alignas(4 * group_lanes) float low[group_lanes];
  alignas(4 * group_lanes) float high[group_lanes];

  HWY_INLINE bool hold(const Bands& other) const {
    return hn::AllFalse(floats, hn::Or(hn::Lt(hn::Load(floats, other.low), hn::Load(floats, low)),
                                       hn::Gt(hn::Load(floats, other.high), hn::Load(floats, high))));
  }
};

struct ClippedBlock {
  LaneSums sums;
  Bands survivors;
};

inline void sum_block(const LaneGroup group, std::span<const BinPixel> pixels, const Bands& bands,
                      ClippedBlock& block) {
  const Floats low = hn::Load(floats, bands.low);
  const Floats high = hn::Load(floats, bands.high);
  Floats lowest = hn::Set(floats, infinity);
  Floats highest = hn::Set(floats, -infinity);
  Terms terms(group.rule());
  for (Index i = 0; i < std::ssize(pixels); ++i) {
    const Floats raw = group.raw(pixels[i]);
    const Floats value = corrected(pixels[i], raw);
    const Chosen inside = hn::And(hn::Ge(value, low), hn::Le(value, high));
    lowest = hn::Min(lowest, hn::IfThenElse(inside, value, hn::Set(floats, infinity)));
    highest = hn::Max(highest, hn::IfThenElse(inside, value, hn::Set(floats, -infinity)));
    terms.set(i, pixels[i], raw, inside);
  }
  hn::Store(lowest, floats, block.survivors.low);
  hn::Store(highest, floats, block.survivors.high);
  static constexpr LaneSums nothing{};
  const Index first = pixels.data() - group.pixels().data();
  terms.add_to(nothing, block.sums, std::ssize(pixels),
               [&](Index i) HWY_ATTR { group.prefetch_after(first + i); });
}

/// A pixel that was dropped stays so: a band only narrows.
inline void narrow(const matrix::OutputRule& rule, const LaneSums& left, Index lane, Bands& bands) {
  const bool azimuthal = rule.error_model != ErrorModel::poisson && rule.error_model != ErrorModel::variance;
  const BinSums sums = left.of(lane, azimuthal);
  if (sums.normalization == 0) return;
  const double mean = sums.signal / sums.normalization;
  const double chauvenet =
      std::sqrt(2 * std::log(std::max(sums.count, 3.0) / std::sqrt(2 * std::numbers::pi)));
  const double deviation = std::sqrt((azimuthal ? azimuthal_variance(sums) : sums.variance) / sums.squares);
  // In a bin of equal values the deviation is 0 or rounding noise, and so is each distance from the mean.
  const double reach = std::max(std::max(rule.clip_threshold, chauvenet) * deviation, 1e-7 * std::abs(mean));
  bands.low[lane] = std::max(bands.low[lane], static_cast<float>(mean - reach));
  bands.high[lane] = std::min(bands.high[lane], static_cast<float>(mean + reach));
}

inline LaneSums clip(const LaneGroup& group, RobustScratch& scratch) {
  const std::span<const BinPixel> pixels = group.pixels();
  const Index count = ceil_div(std::ssize(pixels), Terms::capacity);
  if (scratch.blocks.size() < count * sizeof(ClippedBlock))
    scratch.blocks.resize(count * sizeof(ClippedBlock));
  auto* const blocks = reinterpret_cast<ClippedBlock*>(scratch.blocks.data());
  Bands bands;
  for (Index lane = 0; lane < group_lanes; ++lane) {
    bands.high[lane] = lane < group.size() ? infinity : -infinity;
    bands.low[lane] = -bands.high[lane];
  }
  for (Index round = 0;; ++round) {
    LaneSums left{};
    bool changed = false;
    for (Index i = 0; i < count; ++i) {
      if (round == 0 || !bands.hold(blocks[i].survivors)) {
        const auto rest = pixels.subspan(i * Terms::capacity);
        sum_block(group, rest.first(std::min(std::ssize(rest), Terms::capacity)), bands, blocks[i]);
        changed = true;
      }
      left.add(blocks[i].sums);
    }
    if (!changed || round >= group.rule().clip_iterations) return left;
    for (Index lane = 0; lane < group.size(); ++lane) narrow(group.rule(), left, lane, bands);
  }
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
