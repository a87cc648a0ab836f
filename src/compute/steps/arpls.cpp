#include <algorithm>
#include <array>

#include "compute/steps/baseline.hpp"
#include "compute/steps/curve.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/steps/arpls.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/steps/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::steps::HWY_NAMESPACE {
namespace {

constexpr Index lanes = arpls_lanes;
constexpr hn::CappedTag<double, lanes> doubles;
using PerCurve = std::array<double, lanes>;

/// Each array is [bin][curve], with two bins of zeros on either side.
struct Work {
  Index bins;
  double* y;
  double* weight;
  double* z;        ///< The baseline.
  double* inverse;  ///< Of the diagonal, in the factors L D L'.
  double* below;    ///< L next to its diagonal.
};

/// Solves (W + lambda D'D) z = W y, where D takes second differences.
void solve(const Work work, double lambda) {
  const auto stiffness = hn::Set(doubles, lambda);
  for (Index bin = 0; bin < work.bins; ++bin) {
    // Whether a second difference starts at this bin, at the one before, and at the one before that.
    const double first = bin < work.bins - 2 ? 1 : 0;
    const double middle = bin >= 1 && bin < work.bins - 1 ? 1 : 0;
    const double last = bin >= 2 ? 1 : 0;
    const auto diagonal = hn::Set(doubles, lambda * (first + 4 * middle + last));
    const auto beside = hn::Set(doubles, -2 * lambda * (middle + last));
    for (Index at = bin * lanes; at < (bin + 1) * lanes; at += hn::MaxLanes(doubles)) {
      const auto weight = hn::Load(doubles, work.weight + at);
      const auto y = hn::Load(doubles, work.y + at);
      const auto far = stiffness * hn::Load(doubles, work.inverse + at - 2 * lanes);
      const auto coupling = beside - stiffness * hn::Load(doubles, work.below + at - lanes);
      const auto near = coupling * hn::Load(doubles, work.inverse + at - lanes);
      const auto pivot = weight + diagonal - stiffness * far - coupling * near;
      hn::Store(hn::Set(doubles, 1.0) / pivot, doubles, work.inverse + at);
      hn::Store(near, doubles, work.below + at);
      hn::Store(hn::IfThenZeroElse(hn::IsNaN(y), weight * y) -
                    far * hn::Load(doubles, work.z + at - 2 * lanes) -
                    near * hn::Load(doubles, work.z + at - lanes),
                doubles, work.z + at);
    }
  }
  for (Index at = work.bins * lanes; at > 0;) {
    at -= hn::MaxLanes(doubles);
    const auto own = hn::Load(doubles, work.z + at) - stiffness * hn::Load(doubles, work.z + at + 2 * lanes);
    hn::Store(own * hn::Load(doubles, work.inverse + at) -
                  hn::Load(doubles, work.below + at + lanes) * hn::Load(doubles, work.z + at + lanes),
              doubles, work.z + at);
  }
}

/// Gives new weights, from the points under the baseline. Returns how much they changed, squared and as a
/// share of the old ones; 0 where too few points lie under it.
PerCurve reweigh(const Work work) {
  PerCurve changes{};
  const auto one = hn::Set(doubles, 1.0);
  const auto two = hn::Set(doubles, 2.0);
  for (Index lane = 0; lane < lanes; lane += hn::MaxLanes(doubles)) {
    auto count = hn::Zero(doubles);
    auto sum = count;
    auto squares = count;
    for (Index at = lane; at < work.bins * lanes; at += lanes) {
      const auto residue = hn::Load(doubles, work.y + at) - hn::Load(doubles, work.z + at);
      const auto is_under = hn::Lt(residue, hn::Zero(doubles));
      count = count + hn::IfThenElseZero(is_under, one);
      sum = sum + hn::IfThenElseZero(is_under, residue);
      squares = squares + hn::IfThenElseZero(is_under, residue * residue);
    }
    const auto mean = sum / count;
    const auto spread = hn::Sqrt(hn::Max((squares - sum * mean) / (count - one), hn::Set(doubles, 1e-200)));
    const auto slope = two / spread;
    const auto threshold = two * spread - mean;
    auto change = hn::Zero(doubles);
    auto size = change;
    for (Index at = lane; at < work.bins * lanes; at += lanes) {
      const auto residue = hn::Load(doubles, work.y + at) - hn::Load(doubles, work.z + at);
      const auto logistic = one / (one + bounded_exp(doubles, slope * (residue - threshold)));
      const auto weight = hn::IfThenZeroElse(hn::IsNaN(residue), logistic);
      const auto old = hn::Load(doubles, work.weight + at);
      change = change + (weight - old) * (weight - old);
      size = size + old * old;
      hn::Store(weight, doubles, work.weight + at);
    }
    hn::StoreU(hn::IfThenZeroElse(hn::Lt(count, two), change / size), doubles, changes.data() + lane);
  }
  return changes;
}

}  // namespace

void arpls_side_by_side(std::span<double> curves, Index bins, double lambda, double* zeros) {
  constexpr int most_solves = 51;
  constexpr double settled = 1e-3 * 1e-3;
  const auto array = [=](Index number) { return zeros + (number * (bins + 4) + 2) * lanes; };
  const Work work{bins, array(0), array(1), array(2), array(3), array(4)};
  std::array<bool, lanes> open{};
  for (Index lane = 0; lane < std::ssize(curves) / bins; ++lane) {
    Index valid = 0;
    for (Index bin = 0; bin < bins; ++bin) {
      const double y = work.y[bin * lanes + lane] = curves[lane * bins + bin];
      work.weight[bin * lanes + lane] = std::isnan(y) ? 0 : 1;
      valid += std::isnan(y) ? 0 : 1;
    }
    open[lane] = valid > 2;  // Fewer points are their own baseline.
  }
  for (int solves = 1; open != std::array<bool, lanes>{}; ++solves) {
    solve(work, lambda);
    const PerCurve changes = reweigh(work);
    for (Index lane = 0; lane < lanes; ++lane) {
      if (!open[lane] || (changes[lane] >= settled && solves < most_solves)) continue;
      for (Index bin = 0; bin < bins; ++bin) curves[lane * bins + bin] = work.z[bin * lanes + lane];
      open[lane] = false;
    }
  }
}

}  // namespace ringfold::steps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::steps {

HWY_EXPORT(arpls_side_by_side);

void arpls(std::span<double> curves, Index bins, double lambda, codec::AlignedVector<double>& scratch) {
  scratch.assign(5 * (bins + 4) * arpls_lanes, 0);
  HWY_DYNAMIC_DISPATCH(arpls_side_by_side)(curves, bins, lambda, scratch.data());
}

}  // namespace ringfold::steps
#endif
