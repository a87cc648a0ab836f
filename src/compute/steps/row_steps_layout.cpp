// The half of RowSteps that checks the settings and lays out the fields.
#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/steps/row_steps.hpp"

namespace ringfold::steps {

bool Pattern::is_cake() const {
  return axes.size() == 2 && (axes[0].units == "degrees" || axes[0].units == "rad") &&
         (axes[0].long_name.starts_with("azimuthal") || axes[0].long_name.starts_with("chi"));
}

RowSteps::RowSteps(const Settings& settings, Pattern pattern, RowLayout& layout)
    : pattern_(std::move(pattern)),
      spacing_(pattern_.axes.back().long_name, pattern_.axes.back().units, pattern_.wavelength_angstrom),
      bins_(std::ssize(pattern_.axes.back().centres)),
      sectors_(pattern_.axes.size() == 2 ? std::ssize(pattern_.axes[0].centres) : 1),
      sector_shape_(pattern_.axes.size() - 1, sectors_),
      blank_scale_(settings.blank_scale),
      baseline_setting_(settings.baseline) {
  for (const RowField& field : layout.columns) {
    if (field.output == pattern_.output && field.name == "I") intensity_ = field.offset;
    if (field.output == pattern_.output && field.name == "I_errors") errors_ = field.offset;
  }
  empty_ = {pattern_.empty, errors_ >= 0};
  check_names(settings);
  own_bytes_.begin = layout.row_bytes;
  if (settings.baseline) add_baseline(layout);
  for (const RangeSetting& window : settings.windows) add_window(layout, window);
  for (const RangeSetting& fit : settings.fits) add_fit(layout, fit);
  for (const StrainSetting& strain : settings.strains) add_ring(layout, strain, settings);
  own_bytes_.end = layout.row_bytes;
}

Index RowSteps::add_field(RowLayout& layout, FieldLabel label, std::vector<Index> shape, PixelType type) {
  layout.columns.push_back({pattern_.output, label.name, type, std::move(shape), layout.row_bytes});
  layout.row_bytes += 8 * ceil_div(layout.columns.back().bytes(), 8);
  labels_.push_back(std::move(label));
  return layout.columns.back().offset;
}

RowSteps::WithErrors RowSteps::add_with_errors(RowLayout& layout, const FieldLabel& label,
                                               const std::vector<Index>& shape) {
  return {add_field(layout, label, shape),
          add_field(layout, {label.name + "_errors", "error of the " + label.long_name, label.units}, shape)};
}

Range RowSteps::bins_of(const RangeSetting& setting, std::string_view option, Index fewest) const {
  const Axis& axis = pattern_.axes.back();
  const std::vector<double>& x = axis.centres;
  const Range bins{std::lower_bound(x.begin(), x.end(), setting.range.low) - x.begin(),
                   std::upper_bound(x.begin(), x.end(), setting.range.high) - x.begin()};
  if (bins.size() < fewest) {
    throw Refused(
        "{} {} holds {} bins and needs {}; the {} bins of {} run from {:.5g} to {:.5g} {}. Give the range in "
        "that unit, widen it, or use more bins",
        option, text_of(setting), bins.size(), fewest, bins_, axis.long_name, x.front(), x.back(),
        axis.units);
  }
  return bins;
}

void RowSteps::add_baseline(RowLayout& layout) {
  const BaselineSetting setting = baseline_setting_.value_or(BaselineSetting{});
  const double fewest = setting.method == BaselineSetting::Method::snip ? 2 * setting.parameter + 1 : 3;
  if (static_cast<double>(bins_) < fewest) {
    throw Refused(
        "--baseline {} needs {:g} bins, and the pattern has {}; use more bins, or a smaller half width",
        text_of(setting), fewest, bins_);
  }
  std::vector<Index> shape = sector_shape_;
  shape.push_back(bins_);
  baseline_ = add_field(layout, {"baseline", "baseline", "arbitrary units"}, shape, PixelType::f32);
}

void RowSteps::add_window(RowLayout& layout, const RangeSetting& setting) {
  const std::string group = "windows/" + setting.name;
  const FieldLabel area{group + "/area", "net area of " + setting.name, ""};
  Window window{bins_of(setting, "--window", 3)};
  if (empty_.has_errors) {
    const WithErrors both = add_with_errors(layout, area, sector_shape_);
    window.area = both.value;
    window.area_errors = both.errors;
  } else {
    window.area = add_field(layout, area, sector_shape_);
  }
  window.centroid =
      add_field(layout, {group + "/centroid", "centroid of " + setting.name, pattern_.axes.back().units},
                sector_shape_);
  windows_.push_back(window);
}

void RowSteps::add_fit(RowLayout& layout, const RangeSetting& setting) {
  Fit fit;
  fit.middle = (setting.range.low + setting.range.high) / 2;
  const std::vector<double> given = setting.centres.empty() ? std::vector{fit.middle} : setting.centres;
  fit.bins = bins_of(setting, "--fit", fewest_bins_to_fit(std::ssize(given)));
  fit.centres = given;
  std::sort(fit.centres.begin(), fit.centres.end());
  for (const double centre : fit.centres) {
    fit.places.push_back(std::find(given.begin(), given.end(), centre) - given.begin());
  }

  const auto label = [&](const char* name, const char* long_name, const std::string& units = "") {
    return FieldLabel{fmt::format("peaks/{}/{}", setting.name, name),
                      fmt::format("{} of {}", long_name, setting.name), units};
  };
  const std::string& units = pattern_.axes.back().units;
  std::vector<Index> shape = sector_shape_;
  shape.push_back(std::ssize(given));
  fit.center = add_with_errors(layout, label("center", "centre", units), shape);
  fit.fwhm = add_with_errors(layout, label("fwhm", "FWHM", units), shape);
  fit.area = add_with_errors(layout, label("area", "area"), shape);
  fit.height = add_with_errors(layout, label("height", "height"), shape);
  fit.fraction = add_with_errors(layout, label("fraction", "Lorentzian share"), shape);
  fit.d_spacing = add_with_errors(layout, label("d_spacing", "d-spacing", "angstrom"), shape);
  fit.status = add_field(layout, label("status", "status"), sector_shape_, PixelType::f32);
  fit.chi2 = add_field(layout, label("chi2", "chi squared"), sector_shape_);
  fit.reduced_chi2 = add_field(layout, label("reduced_chi2", "reduced chi squared"), sector_shape_);
  fit.background = add_field(layout, label("background", "background"), sector_shape_);
  fit.slope = add_field(layout, label("slope", "background slope"), sector_shape_);
  fits_.push_back(std::move(fit));
}

void RowSteps::add_ring(RowLayout& layout, const StrainSetting& setting, const Settings& settings) {
  const std::string what = "--strain " + text_of(setting);
  const double d0 = setting.d0_angstrom;
  if (!pattern_.is_cake()) throw Refused("{} needs a cake; integrate with --npt-azim 36, for instance", what);
  if (!spacing_.is_known() || !(pattern_.wavelength_angstrom > 0)) {
    throw Refused(
        "{} needs the wavelength, and a radial axis in q, 2theta or d; check --unit and the geometry", what);
  }
  const Index number = std::find_if(settings.fits.begin(), settings.fits.end(),
                                    [&](const RangeSetting& fit) { return fit.name == setting.fit; }) -
                       settings.fits.begin();
  const Interval range = settings.fits[number].range;
  const auto [least, most] = std::minmax({spacing_.at(range.low), spacing_.at(range.high)});
  if (d0 < 0.9 * least || d0 > 1.1 * most || 2 * d0 <= pattern_.wavelength_angstrom) {
    throw Refused(
        "{}: that fit covers spacings from {:.5g} to {:.5g} angstroms; give the ring's spacing in angstroms",
        what, least, most);
  }
  // Of several peaks, the one that is meant lies nearest to d0.
  const Fit& fit = fits_[number];
  const auto nearest = std::min_element(fit.centres.begin(), fit.centres.end(), [&](double a, double b) {
    return std::abs(spacing_.at(a) - d0) < std::abs(spacing_.at(b) - d0);
  });
  std::vector<double> chi = pattern_.axes[0].centres;
  if (pattern_.axes[0].units == "degrees")
    std::transform(chi.begin(), chi.end(), chi.begin(), geometry::radians);

  Ring ring{{chi, d0, pattern_.wavelength_angstrom}, number, fit.places[nearest - fit.centres.begin()]};
  const std::string group = "strain/" + setting.fit + "/";
  const std::array<std::string, 3> names{"exx", "eyy", "exy"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    ring.tensor.at(i) = add_with_errors(
        layout, {group + names.at(i), fmt::format("strain {} of {}", names.at(i), setting.fit), ""}, {});
  }
  ring.sectors = add_field(layout, {group + "sectors", "sectors used for " + setting.fit, ""}, {});
  rings_.push_back(std::move(ring));
}

}  // namespace ringfold::steps
