#include "recipe/output_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "geometry/strip.hpp"
#include "matrix/builder.hpp"

namespace ringfold::recipe {
namespace {

using matrix::AxisPlan;
using matrix::ErrorModel;
using matrix::Layout;
using matrix::Reducer;

constexpr Index default_bins = 1000;
constexpr Index max_clip_iterations = 1000;

/// Starts a message about one of several outputs.
std::string about(const OutputSettings& output) {
  return output.name.empty() ? "" : concat("output ", output.name, ": ");
}

geometry::Unit unit_or(const std::optional<geometry::Unit>& unit, std::string_view otherwise) {
  return unit ? *unit : geometry::find_unit(otherwise, "");
}

void choose_axes(const OutputSettings& output, matrix::OutputPlan& plan) {
  const Index npt = output.npt.value_or(default_bins);
  const bool is_cake = output.npt_azim.value_or(1) > 1;
  if (output.grazing) {
    plan.layout = *output.grazing;
    plan.radial = {unit_or(output.unit, "qip_nm^-1"), npt, output.radial_range};
    plan.azimuthal = {unit_or(output.azimuth_unit, "qoop_nm^-1"), output.npt_azim.value_or(default_bins),
                      output.azimuth_range};
  } else if (output.unit && is_azimuth(output.unit->quantity)) {
    if (is_cake) {
      throw Refused(about(output), "--unit ", output.unit->name,
                    " gives an azimuthal profile of --npt bins; ",
                    "drop --npt-azim, or give a radial unit for a cake");
    }
    plan.layout = Layout::azimuthal_profile;
    plan.radial = {unit_or(output.radial_unit, "q_nm^-1"), output.ring_bins, output.radial_range};
    plan.azimuthal = {*output.unit, npt, output.azimuth_range};
  } else {
    plan.layout = is_cake ? Layout::map : Layout::pattern;
    plan.radial = {unit_or(output.unit, "q_nm^-1"), npt, output.radial_range};
    plan.azimuthal = {unit_or(is_cake ? output.azimuth_unit : std::nullopt, "chi_deg"),
                      output.npt_azim.value_or(1), output.azimuth_range};
  }
}

void check_range(const OutputSettings& output, const AxisPlan& axis, const char* option) {
  if (!axis.range) return;
  const matrix::Interval range = *axis.range;
  if (!(range.low < range.high)) {
    throw Refused(about(output), option, " ", range.low, ":", range.high,
                  " is empty; give the lower end first");
  }
  if (!std::isnormal(static_cast<float>((range.high - range.low) / axis.unit.scale))) {
    throw Refused(about(output), option, " ", range.low, ":", range.high,
                  " is too wide or too narrow to divide into bins; it is in ", axis.unit.name);
  }
}

void check_axes(const OutputSettings& output, const matrix::OutputPlan& plan, Notices& notices) {
  limits::product(std::array{plan.radial.bins, plan.azimuthal.bins}, limits::bins,
                  about(output) + "the bins (--npt times --npt-azim)");
  check_range(output, plan.radial, "--radial-range");
  if (!is_azimuth(plan.azimuthal.unit.quantity)) check_range(output, plan.azimuthal, "--azimuth-range");
  if (const auto& range = plan.azimuthal.range;
      range && std::max(std::abs(range->low), std::abs(range->high)) > 1e6) {
    throw Refused(about(output), "--azimuth-range ", range->low, ":", range->high,
                  " is far outside any detector; check its unit");
  }
  if (!needs_sample(plan.radial.unit.quantity) && !needs_sample(plan.azimuthal.unit.quantity) &&
      plan.sample != geometry::Sample{}) {
    throw Refused(about(output), "the sample's angles and orientation have no effect on ",
                  plan.radial.unit.name, "; add --grazing-incidence");
  }
  const bool uses_azimuth = plan.layout != Layout::pattern || plan.azimuthal.range;
  if (plan.radial.unit.quantity == geometry::Quantity::d_spacing && plan.split == matrix::Split::full &&
      uses_azimuth) {
    notices.push_back(about(output) +
                      "in d, full splitting smears the pixels at 0 and 180 degrees over other azimuths, as "
                      "it does in pyFAI; --split bbox does not");
  }
}

void check_corrections(const OutputSettings& output) {
  if (output.polarization && std::abs(output.polarization->factor) > 1) {
    throw Refused(about(output), "--polarization ", output.polarization->factor,
                  " is outside -1 to 1; a synchrotron has about 0.99");
  }
  if (!std::isnormal(static_cast<float>(output.normalization_factor))) {
    throw Refused(about(output), "--normalization-factor ", output.normalization_factor,
                  " cannot divide; give a size from 1e-37 to 1e38");
  }
}

void check_reducer(const OutputSettings& output, const matrix::OutputPlan& plan) {
  const matrix::OutputRule& rule = output.rule;
  if (rule.reducer != Reducer::mean && plan.layout != Layout::pattern) {
    throw Refused(about(output), "--reducer ", reducer_names.at(static_cast<std::size_t>(rule.reducer)),
                  " is for radial patterns only; use the mean for a cake, a map or a profile");
  }
  if (rule.clip_threshold < 0)
    throw Refused(about(output), "--clip-threshold ", rule.clip_threshold, " is negative; give 0 or more");
  limits::check(rule.clip_iterations, max_clip_iterations, about(output) + "--clip-iterations: the passes");
  if (!(rule.quantile_low >= 0 && rule.quantile_low <= rule.quantile_high && rule.quantile_high <= 1)) {
    throw Refused(about(output), "--percentile must lie from 0 to 100, the lower one first");
  }
}

}  // namespace

matrix::OutputPlan plan_output(const OutputSettings& output, Notices& notices) {
  matrix::OutputPlan plan;
  choose_axes(output, plan);
  const bool whole_pixels = output.grazing || output.rule.reducer == Reducer::sigma_clip;
  plan.split = output.split.value_or(whole_pixels ? matrix::Split::no : matrix::Split::full);
  plan.cut_at_zero = output.cut_at_zero;
  plan.sample = output.sample;
  plan.solid_angle = output.solid_angle;
  plan.polarization = output.polarization;
  plan.normalization_factor = output.normalization_factor;
  check_axes(output, plan, notices);
  check_corrections(output);
  return plan;
}

matrix::OutputRule rule_of(const OutputSettings& output, const matrix::OutputPlan& plan, Notices& notices) {
  check_reducer(output, plan);
  matrix::OutputRule rule = output.rule;
  rule.shape = result_shape(plan);
  const auto has_variance = [](const matrix::PixelMaps& maps) { return maps.variance.has_value(); };
  if (std::all_of(plan.maps.begin(), plan.maps.end(), has_variance)) {
    if (rule.error_model != ErrorModel::none && rule.error_model != ErrorModel::variance) {
      notices.push_back(about(output) + "the variance image overrides the error model, as in pyFAI");
    }
    rule.error_model = ErrorModel::variance;
  } else if (rule.error_model == ErrorModel::variance ||
             std::any_of(plan.maps.begin(), plan.maps.end(), has_variance)) {
    throw Refused(
        about(output),
        "the error model 'variance' needs each pixel's variance; give --variance FILE for every detector");
  }
  if (rule.reducer == Reducer::sigma_clip && rule.error_model == ErrorModel::none) {
    notices.push_back(about(output) + "sigma clipping needs an error model; using azimuthal");
    rule.error_model = ErrorModel::azimuthal;
  }
  return rule;
}

void note_range_off_detector(const OutputSettings& output, const matrix::OutputPlan& plan,
                             const std::vector<matrix::DetectorPlan>& detectors, Notices& notices) {
  using geometry::Quantity;
  const AxisPlan& axis = plan.radial;
  const Quantity quantity = axis.unit.quantity;
  // These grow without bound at the beam, which a sample of rows would miss.
  if (!axis.range || quantity == Quantity::d_spacing || quantity == Quantity::log_q_nm ||
      quantity == Quantity::log10_q_m)
    return;
  constexpr Index samples = 32;
  matrix::Interval seen{HUGE_VAL, -HUGE_VAL};
  for (const matrix::DetectorPlan& detector : detectors) {
    const FrameShape shape = detector.geometry.detector.shape;
    geometry::Strip strip(detector.geometry);
    for (Index k = 0; k <= samples; ++k) {
      strip.move_to((shape.rows - 1) * k / samples, {0, shape.columns});
      for (const double value : strip.centres({quantity, plan.sample})) {
        seen = {std::min(seen.low, value * axis.unit.scale), std::max(seen.high, value * axis.unit.scale)};
      }
    }
  }
  const double margin = 2 * (seen.high - seen.low) / samples;
  if (axis.range->low > seen.high + margin || axis.range->high < seen.low - margin) {
    notices.push_back(concat(about(output), "--radial-range ", axis.range->low, ":", axis.range->high,
                             " misses the detector, which spans about ", seen.low, " to ", seen.high, " in ",
                             axis.unit.name, "; every bin will be empty"));
  }
}

}  // namespace ringfold::recipe
