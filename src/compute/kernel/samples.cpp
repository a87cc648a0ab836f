#include "compute/kernel/samples.hpp"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/samples.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

Survivors sum_samples(Samples& samples, Band band, bool azimuthal) {
  constexpr Index parts = Samples::parts;
  const hn::CappedTag<double, parts> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  const auto centre = hn::Set(doubles, band.centre);
  const auto reach = hn::Set(doubles, band.reach);
  const float* const signals = samples.signal.data();
  const float* const normalizations = samples.normalization.data();
  const float* const variances = samples.variance.data();
  float* const weights = samples.weight.data();
  const Index count = samples.count;

  constexpr int sums = 6;
  alignas(64) double partial[sums][parts];
  Index survivors = 0;
  for (Index part = 0; part < parts; part += hn::MaxLanes(doubles)) {
    hn::Vec<decltype(doubles)> totals[sums];
    for (auto& total : totals) total = hn::Zero(doubles);
    for (Index i = part; i < count; i += parts) {
      const auto value = hn::PromoteTo(doubles, hn::Load(floats, signals + i));
      const auto normalization = hn::PromoteTo(doubles, hn::Load(floats, normalizations + i));
      const auto inside = hn::Le(hn::Abs(hn::Sub(value, hn::Mul(centre, normalization))),
                                 hn::Mul(reach, hn::Abs(normalization)));
      const auto weight = hn::IfThenElseZero(inside, hn::PromoteTo(doubles, hn::Load(floats, weights + i)));
      hn::Store(hn::DemoteTo(floats, weight), floats, weights + i);
      survivors += hn::CountTrue(doubles, hn::Ne(weight, hn::Zero(doubles)));

      const auto signal = hn::Mul(weight, value);
      const auto share = hn::Mul(weight, normalization);
      const auto variance = azimuthal ? hn::Mul(signal, signal)
                                      : hn::Mul(hn::Mul(weight, weight),
                                                hn::PromoteTo(doubles, hn::Load(floats, variances + i)));
      const hn::Vec<decltype(doubles)> terms[sums] = {
          signal, share, weight, variance, hn::Mul(signal, share), hn::Mul(share, share)};
      for (int k = 0; k < sums; ++k) totals[k] = hn::Add(totals[k], terms[k]);
    }
    for (int k = 0; k < sums; ++k) hn::Store(totals[k], doubles, partial[k] + part);
  }
  const auto total = [&partial](int k) { return std::accumulate(partial[k], partial[k] + parts, 0.0); };
  return {{total(0), total(1), total(2), total(3), total(4), total(5)}, survivors};
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(sum_samples);

Survivors sum_within(Samples& samples, Band band, ErrorModel model) {
  samples.reserve_more(0);
  std::fill_n(&samples.weight[samples.count], Samples::parts, 0);
  return HWY_DYNAMIC_DISPATCH(sum_samples)(samples, band, model == ErrorModel::azimuthal);
}

}  // namespace ringfold::kernel
#endif
