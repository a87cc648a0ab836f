#include "compute/steps/peak_model.hpp"

#include <array>

#include "compute/steps/peak.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/steps/peak_model.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/steps/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::steps::HWY_NAMESPACE {
namespace {

constexpr hn::CappedTag<double, model_lanes> model_doubles;

void add_peak(const WeightedBins bins, const double* peak, double* columns, double* residuals) {
  constexpr double ln2 = std::numbers::ln2;
  const double per_width = 1 / peak[fwhm_at];
  const auto one = hn::Set(model_doubles, 1.0);
  const auto area = hn::Set(model_doubles, peak[area_at]);
  const auto center = hn::Set(model_doubles, peak[center_at]);
  const auto fraction = hn::Set(model_doubles, peak[fraction_at]);
  const auto area_per_width = hn::Set(model_doubles, peak[area_at] * per_width);
  for (Index i = 0; i < bins.size; i += hn::MaxLanes(model_doubles)) {
    const auto weight = hn::Load(model_doubles, bins.weight + i);
    const auto u = (hn::Load(model_doubles, bins.x + i) - center) * hn::Set(model_doubles, per_width);
    const auto u2 = u * u;
    const auto falloff = one / (one + hn::Set(model_doubles, 4.0) * u2);
    const auto gaussian = weight * hn::Set(model_doubles, gaussian_height * per_width) *
                          bounded_exp(model_doubles, hn::Set(model_doubles, -4 * ln2) * u2);
    const auto lorentzian = weight * hn::Set(model_doubles, lorentzian_height * per_width) * falloff;
    const auto gaussian_part = (one - fraction) * gaussian;
    const auto lorentzian_part = fraction * lorentzian;
    const auto profile = gaussian_part + lorentzian_part;
    // The profile's derivative by u is -u times this.
    const auto bend = hn::Set(model_doubles, 8 * ln2) * gaussian_part +
                      hn::Set(model_doubles, 8.0) * lorentzian_part * falloff;
    hn::Store(profile, model_doubles, columns + area_at * bins.size + i);
    hn::Store(area_per_width * bend * u, model_doubles, columns + center_at * bins.size + i);
    hn::Store(area_per_width * (bend * u2 - profile), model_doubles, columns + fwhm_at * bins.size + i);
    hn::Store(area * (lorentzian - gaussian), model_doubles, columns + fraction_at * bins.size + i);
    hn::Store(hn::Load(model_doubles, residuals + i) - area * profile, model_doubles, residuals + i);
  }
}

HWY_INLINE double dot(const double* left, const double* right, Index size) {
  std::array<double, model_lanes> sums{};
  for (Index lane = 0; lane < model_lanes; lane += hn::MaxLanes(model_doubles)) {
    auto sum = hn::Zero(model_doubles);
    for (Index i = lane; i < size; i += model_lanes) {
      sum = sum + hn::Load(model_doubles, left + i) * hn::Load(model_doubles, right + i);
    }
    hn::StoreU(sum, model_doubles, sums.data() + lane);
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

}  // namespace

void fill_columns(const WeightedBins& bins, std::span<const double> parameters, double* columns) {
  double* const residuals = columns + std::ssize(parameters) * bins.size;
  for (Index i = 0; i < bins.size; i += hn::MaxLanes(model_doubles)) {
    const auto x = hn::Load(model_doubles, bins.x + i);
    const auto weight = hn::Load(model_doubles, bins.weight + i);
    const auto line = hn::Set(model_doubles, parameters[0]) + hn::Set(model_doubles, parameters[1]) * x;
    hn::Store(weight, model_doubles, columns + i);
    hn::Store(weight * x, model_doubles, columns + bins.size + i);
    hn::Store(weight * (hn::Load(model_doubles, bins.y + i) - line), model_doubles, residuals + i);
  }
  for (Index first = line_parameters; first < std::ssize(parameters); first += peak_parameters) {
    add_peak(bins, &parameters[first], columns + first * bins.size, residuals);
  }
}

void multiply(const double* left, const double* right, Index count, Index size, double* products) {
  for (Index i = 0; i < count; ++i) {
    for (Index j = left == right ? i : 0; j < count; ++j) {
      products[i * count + j] = dot(left + i * size, right + j * size, size);
      if (left == right) products[j * count + i] = products[i * count + j];
    }
  }
}

}  // namespace ringfold::steps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::steps {

HWY_EXPORT(fill_columns);
HWY_EXPORT(multiply);

void fill_model_columns(const WeightedBins& bins, std::span<const double> parameters, double* columns) {
  HWY_DYNAMIC_DISPATCH(fill_columns)(bins, parameters, columns);
}

void multiply_columns(const double* left, const double* right, Index count, Index size, double* products) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, right, count, size, products);
}

}  // namespace ringfold::steps
#endif
