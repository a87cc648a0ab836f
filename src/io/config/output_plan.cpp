#include "io/config/output_plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "compute/geometry/strip.hpp"
#include "compute/matrix/builder.hpp"

namespace ringfold::config {
namespace {

using matrix::AxisPlan;

constexpr Index default_bins = 1000;
constexpr Index max_clip_iterations = 1000;

/// Starts a message about one of several outputs.
std::string about(const OutputSetup& output) {
  return output.name.empty() ? "" : fmt::format("output {}: ", output.name);
}

geometry::Unit unit_or(const std::string& unit, std::string_view otherwise) {
  return geometry::find_unit(unit.empty() ? otherwise : unit, "the unit");
}

void choose_axes(const OutputSetup& output, matrix::OutputPlan& plan) {
  const Index npt = output.npt.value_or(default_bins);
  const bool is_cake = output.npt_azim.value_or(1) > 1;
  if (output.grazing) {
    plan.layout = *output.grazing;
    plan.radial = {unit_or(output.unit, "qip_nm^-1"), npt, output.radial_range};
    plan.azimuthal = {unit_or(output.azimuth_unit, "qoop_nm^-1"), output.npt_azim.value_or(default_bins),
                      output.azimuth_range};
  } else if (is_azimuthal_profile(output)) {
    if (is_cake) {
      throw Refused(
          "{}--unit {} gives an azimuthal profile of --npt bins; drop --npt-azim, or give a radial unit for "
          "a cake",
          about(output), output.unit);
    }
    plan.layout = Projection::azimuthal_profile;
    plan.radial = {unit_or(output.radial_unit, "q_nm^-1"), output.ring_bins, output.radial_range};
    plan.azimuthal = {unit_or(output.unit, ""), npt, output.azimuth_range};
  } else {
    plan.layout = is_cake ? Projection::map : Projection::pattern;
    plan.radial = {unit_or(output.unit, "q_nm^-1"), npt, output.radial_range};
    plan.azimuthal = {unit_or(is_cake ? output.azimuth_unit : "", "chi_deg"), output.npt_azim.value_or(1),
                      output.azimuth_range};
  }
}

void check_range(const OutputSetup& output, const AxisPlan& axis, const char* option) {
  if (!axis.range) return;
  const Interval range = *axis.range;
  if (!(range.low < range.high))
    throw Refused("{}{} {:g}:{:g} is empty; give the lower end first", about(output), option, range.low,
                  range.high);
  if (!std::isnormal(static_cast<float>((range.high - range.low) / axis.unit.scale)))
    throw Refused("{}{} {:g}:{:g} is too wide or too narrow to divide into bins; it is in {}", about(output),
                  option, range.low, range.high, axis.unit.name);
}

void check_axes(const OutputSetup& output, const matrix::OutputPlan& plan, Notices& notices) {
  limits::within(plan.radial.bins, 1, limits::bins, about(output) + "--npt");
  limits::within(plan.azimuthal.bins, 1, limits::bins, about(output) + "--npt-azim");
  limits::within(plan.sample.orientation, 1, 8, about(output) + "--sample-orientation");
  limits::product(std::array{plan.radial.bins, plan.azimuthal.bins}, limits::bins,
                  about(output) + "the bins (--npt times --npt-azim)");
  check_range(output, plan.radial, "--radial-range");
  if (!is_azimuth(plan.azimuthal.unit.quantity)) check_range(output, plan.azimuthal, "--azimuth-range");
  if (const auto& range = plan.azimuthal.range;
      range && std::max(std::abs(range->low), std::abs(range->high)) > 1e6) {
    throw Refused("{}--azimuth-range {:g}:{:g} is far outside any detector; check its unit", about(output),
                  range->low, range->high);
  }
  if (!needs_sample(plan.radial.unit.quantity) && !needs_sample(plan.azimuthal.unit.quantity) &&
      plan.sample != Sample{}) {
    throw Refused("{}the sample's angles and orientation have no effect on {}; add --grazing-incidence",
                  about(output), plan.radial.unit.name);
  }
  const bool uses_azimuth = plan.layout != Projection::pattern || plan.azimuthal.range;
  if (plan.radial.unit.quantity == geometry::Quantity::d_spacing && plan.split == Split::full &&
      uses_azimuth) {
    notices.push_back(about(output) +
                      "in d, full splitting smears the pixels at 0 and 180 degrees over other azimuths, as "
                      "it does in pyFAI; --split bbox does not");
  }
}

void check_corrections(const OutputSetup& output) {
  if (output.polarization && std::abs(output.polarization->factor) > 1)
    throw Refused("{}--polarization {:g} is outside -1 to 1; a synchrotron has about 0.99", about(output),
                  output.polarization->factor);
  check_normalization_factor(output.normalization_factor, about(output));
}

void check_reducer(const OutputSetup& output, const matrix::OutputPlan& plan) {
  if (output.reducer != Reducer::mean && plan.layout != Projection::pattern)
    throw Refused("{}--reducer {} is for radial patterns only; use the mean for a cake, a map or a profile",
                  about(output), reducer_names.at(static_cast<std::size_t>(output.reducer)));
  if (output.clip_threshold < 0)
    throw Refused("{}--clip-threshold {:g} is negative; give 0 or more", about(output),
                  output.clip_threshold);
  limits::check(output.clip_iterations, max_clip_iterations, about(output) + "--clip-iterations: the passes");
  if (!(output.quantiles.low >= 0 && output.quantiles.low <= output.quantiles.high &&
        output.quantiles.high <= 1)) {
    throw Refused("{}--percentile must lie from 0 to 100, the lower one first", about(output));
  }
}

}  // namespace

void check_normalization_factor(double factor, const std::string& about) {
  if (!std::isnormal(static_cast<float>(factor)))
    throw Refused("{}--normalization-factor {:g} cannot divide; give a size from 1e-37 to 1e38", about,
                  factor);
}

matrix::OutputPlan plan_output(const OutputSetup& output, Notices& notices) {
  matrix::OutputPlan plan;
  choose_axes(output, plan);
  const bool whole_pixels = output.grazing || output.reducer == Reducer::sigma_clip;
  plan.split = output.split.value_or(whole_pixels ? Split::no : Split::full);
  plan.cut_at_zero = output.cut_at_zero;
  plan.sample = output.sample;
  plan.solid_angle = output.solid_angle;
  plan.polarization = output.polarization;
  check_axes(output, plan, notices);
  check_corrections(output);
  return plan;
}

matrix::OutputRule rule_of(const OutputSetup& output, const matrix::OutputPlan& plan, Notices& notices) {
  check_reducer(output, plan);
  matrix::OutputRule rule{.shape = result_shape(plan),
                          .error_model = output.error_model,
                          .poisson_floor = output.poisson_floor,
                          .reducer = output.reducer,
                          .clip_threshold = output.clip_threshold,
                          .clip_iterations = output.clip_iterations,
                          .quantile_low = output.quantiles.low,
                          .quantile_high = output.quantiles.high,
                          .normalization_factor = output.normalization_factor,
                          .save_sums = output.save_sums,
                          .empty = output.empty};
  const auto has_variance = [](const matrix::PixelMaps& maps) { return maps.variance.has_value(); };
  if (std::all_of(plan.maps.begin(), plan.maps.end(), has_variance)) {
    if (rule.error_model != ErrorModel::none && rule.error_model != ErrorModel::variance)
      notices.push_back(about(output) + "the variance image overrides the error model, as in pyFAI");
    rule.error_model = ErrorModel::variance;
  } else if (rule.error_model == ErrorModel::variance ||
             std::any_of(plan.maps.begin(), plan.maps.end(), has_variance)) {
    throw Refused(
        "{}the error model 'variance' needs each pixel's variance; give --variance FILE for every detector",
        about(output));
  }
  if (rule.reducer == Reducer::sigma_clip && rule.error_model == ErrorModel::none) {
    notices.push_back(about(output) + "sigma clipping needs an error model; using azimuthal");
    rule.error_model = ErrorModel::azimuthal;
  }
  return rule;
}

void hold_second_axis(const OutputSetup& output, const matrix::Plan& whole, matrix::OutputPlan& plan) {
  AxisPlan& axis = plan.azimuthal;
  const auto has_parallax = [](const matrix::DetectorPlan& detector) {
    return detector.geometry.parallax.has_value();
  };
  const bool moves = whole.movement.of_pose || needs_wavelength(axis.unit.quantity) ||
                     std::any_of(whole.detectors.begin(), whole.detectors.end(), has_parallax);
  if (plan.layout == Projection::pattern || axis.range || !moves) return;
  if (is_azimuth(axis.unit.quantity)) {
    axis.range = plan.cut_at_zero ? Interval{0, 360} : Interval{-180, 180};
  } else if (plan.radial.range) {
    throw Refused("{}the range of {} changes from frame to frame; give --azimuth-range beside --radial-range",
                  about(output), axis.unit.name);
  }
}

void note_range_off_detector(const OutputSetup& output, const matrix::OutputPlan& plan,
                             const std::vector<matrix::DetectorPlan>& detectors, Notices& notices) {
  using geometry::Quantity;
  const AxisPlan& axis = plan.radial;
  const Quantity quantity = axis.unit.quantity;
  // These grow without bound at the beam, which a sample of rows would miss.
  if (!axis.range || quantity == Quantity::d_spacing || quantity == Quantity::log_q_nm ||
      quantity == Quantity::log10_q_m)
    return;
  constexpr Index samples = 32;
  Interval seen{HUGE_VAL, -HUGE_VAL};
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
    notices.push_back(
        fmt::format("{}--radial-range {:g}:{:g} misses the detector, which spans about {:g} to {:g} in {}; "
                    "every bin will be empty",
                    about(output), axis.range->low, axis.range->high, seen.low, seen.high, axis.unit.name));
  }
}

}  // namespace ringfold::config
