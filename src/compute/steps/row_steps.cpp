#include "compute/steps/row_steps.hpp"

#include <algorithm>

#include "compute/steps/baseline.hpp"
#include "compute/steps/window.hpp"

namespace ringfold::steps {
namespace {

template <class T>
T* field_in(std::byte* row, Index offset) {
  return reinterpret_cast<T*>(row + offset);
}

/// CPUs differ in the sign of a NaN that they compute, so only one kind of NaN is stored.
template <class T = double>
void put(std::byte* row, Index offset, Index element, double value) {
  field_in<T>(row, offset)[element] =
      std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(value);
}

}  // namespace

void RowSteps::apply(std::span<std::byte> rows, Index row_bytes) {
  std::vector<Place> places;
  const auto finish_places = [&] {
    if (baseline_setting_) find_baselines(places);
    for (const Place place : places) {
      if (!windows_.empty() || !fits_.empty()) measure(place);
      if (place.sector + 1 < sectors_) continue;
      for (const Ring& ring : rings_) find_strain(ring, place.row);
    }
    places.clear();
  };
  for (std::byte* row = rows.data(); row != rows.data() + rows.size(); row += row_bytes) {
    std::fill(row + own_bytes_.begin, row + own_bytes_.end, std::byte{});
    if (!pattern_.blank.intensity.empty()) subtract_blank(row);
    for (Index sector = 0; sector < sectors_; ++sector) {
      places.push_back({row, sector});
      if (std::ssize(places) == arpls_lanes) finish_places();
    }
  }
  finish_places();
}

void RowSteps::subtract_blank(std::byte* row) const {
  const MeanRow& blank = pattern_.blank;
  for (Index bin = 0; bin < sectors_ * bins_; ++bin) {
    const float intensity = field_in<float>(row, intensity_)[bin];
    const float error = empty_.has_errors ? field_in<float>(row, errors_)[bin] : 0;
    if (empty_.surely_holds(intensity, error)) continue;
    const bool has_blank = !std::isnan(blank.intensity[bin]);
    put<float>(row, intensity_, bin,
               has_blank ? intensity - blank_scale_ * blank.intensity[bin] : empty_.value);
    if (!empty_.has_errors) continue;
    const double variance = double{error} * error + blank_scale_ * blank_scale_ * blank.variance[bin];
    put<float>(row, errors_, bin, has_blank ? std::sqrt(variance) : empty_.value);
  }
}

void RowSteps::load(Place place, std::span<double> curve) const {
  const float* const intensity = field_in<float>(place.row, intensity_) + place.sector * bins_;
  const float* const errors =
      field_in<float>(place.row, empty_.has_errors ? errors_ : intensity_) + place.sector * bins_;
  for (Index bin = 0; bin < bins_; ++bin) {
    curve[bin] = empty_.holds(intensity[bin], errors[bin]) ? missing : intensity[bin];
  }
}

void RowSteps::find_baselines(std::span<const Place> places) {
  const BaselineSetting setting = baseline_setting_.value_or(BaselineSetting{});
  curves_.resize(places.size() * bins_);
  const auto curve = [this](std::size_t number) { return std::span(curves_).subspan(number * bins_, bins_); };
  for (std::size_t i = 0; i < places.size(); ++i) {
    load(places[i], curve(i));
    if (setting.method == BaselineSetting::Method::snip)
      snip(curve(i), static_cast<Index>(setting.parameter), scratch_);
  }
  if (setting.method == BaselineSetting::Method::arpls)
    arpls(curves_, bins_, setting.parameter, aligned_scratch_);
  scratch_.resize(bins_);
  for (std::size_t i = 0; i < places.size(); ++i) {
    // An empty bin holds in the baseline what it holds in I.
    load(places[i], scratch_);
    const Index first = places[i].sector * bins_;
    const float* const intensity = field_in<float>(places[i].row, intensity_) + first;
    for (Index bin = 0; bin < bins_; ++bin) {
      put<float>(places[i].row, baseline_, first + bin,
                 std::isnan(scratch_[bin]) ? intensity[bin] : curve(i)[bin]);
    }
  }
}

void RowSteps::measure(Place place) {
  const Index first = place.sector * bins_;
  curves_.resize(bins_);
  load(place, curves_);
  if (baseline_setting_) {
    const float* const baseline = field_in<float>(place.row, baseline_) + first;
    for (Index bin = 0; bin < bins_; ++bin) curves_[bin] -= baseline[bin];
  }
  Curve curve{pattern_.axes.back().centres, curves_, {}};
  if (empty_.has_errors) {
    const float* const errors = field_in<float>(place.row, errors_) + first;
    sigma_.assign(errors, errors + bins_);
    curve.sigma = sigma_;
    curve.stride = sectors_ * bins_;
    curve.lags = std::ssize(pattern_.correlation.values) / curve.stride;
    if (curve.lags > 0) curve.correlation = &pattern_.correlation.values[first];
  }
  for (const Window& window : windows_) {
    const NetArea net = net_area(curve.part(window.bins), scratch_);
    put(place.row, window.area, place.sector, net.area);
    put(place.row, window.centroid, place.sector, net.centroid);
    if (empty_.has_errors) put(place.row, window.area_errors, place.sector, net.area_error);
  }
  for (const Fit& fit : fits_) store(fit, fitter_.fit(curve.part(fit.bins), fit.middle, fit.centres), place);
}

void RowSteps::store(const Fit& fit, const PeakFit& found, Place place) const {
  put<float>(place.row, fit.status, place.sector, static_cast<int>(found.status));
  put(place.row, fit.chi2, place.sector, found.chi2);
  put(place.row, fit.reduced_chi2, place.sector, found.reduced_chi2);
  put(place.row, fit.background, place.sector, found.background);
  put(place.row, fit.slope, place.sector, found.slope);
  for (std::size_t peak = 0; peak < fit.places.size(); ++peak) {
    const Index element = place.sector * std::ssize(fit.places) + fit.places[peak];
    const auto put_both = [&](WithErrors field, double value, double error) {
      put(place.row, field.value, element, value);
      put(place.row, field.errors, element, error);
    };
    const auto& [value, error, height_error] = found.peaks.at(peak);
    put_both(fit.center, value.center, error.center);
    put_both(fit.fwhm, value.fwhm, error.fwhm);
    put_both(fit.area, value.area, error.area);
    put_both(fit.height, height_of(value), height_error);
    put_both(fit.fraction, value.fraction, error.fraction);
    put_both(fit.d_spacing, spacing_.at(value.center), spacing_.error_at(value.center, error.center));
  }
}

void RowSteps::find_strain(const Ring& ring, std::byte* row) {
  const Fit& fit = fits_[ring.fit];
  scratch_.resize(2 * sectors_);
  for (Index sector = 0; sector < sectors_; ++sector) {
    const Index element = sector * std::ssize(fit.places) + ring.peak;
    scratch_[sector] = field_in<double>(row, fit.d_spacing.value)[element];
    scratch_[sectors_ + sector] = field_in<double>(row, fit.d_spacing.errors)[element];
  }
  const Strain strain =
      ring.fitter.fit(std::span(scratch_).first(sectors_), std::span(scratch_).last(sectors_));
  for (std::size_t i = 0; i < ring.tensor.size(); ++i) {
    put(row, ring.tensor.at(i).value, 0, strain.tensor.at(i));
    put(row, ring.tensor.at(i).errors, 0, strain.errors.at(i));
  }
  put(row, ring.sectors, 0, static_cast<double>(strain.sectors));
}

}  // namespace ringfold::steps
