// All the steps on one output of a row: the blank, the baseline, windows, fits and strain, in that order.
//
//   RowSteps steps(settings, pattern, layout);   // appends its fields to the layout
//   steps.apply(rows, layout.row_bytes);         // fills them, from I and I_errors
#pragma once

#include <string>
#include <vector>

#include "base/row_layout.hpp"
#include "compute/codec/aligned.hpp"
#include "compute/steps/average.hpp"
#include "compute/steps/correlation.hpp"
#include "compute/steps/peak_fit.hpp"
#include "compute/steps/settings.hpp"
#include "compute/steps/spacing.hpp"
#include "compute/steps/strain.hpp"

namespace ringfold::steps {

/// As a result stores it.
struct Axis {
  std::string long_name;
  std::string units;
  std::vector<double> centres;

  void fields(auto& visit) { visit(long_name, units, centres); }
};

/// What the steps know of an output. A result stores all of it, so they can be done later with the same bits.
struct Pattern {
  Index output = 0;
  std::vector<Axis> axes;  ///< {radial} or {azimuthal, radial}.
  float empty = 0;
  double wavelength_angstrom = 0;  ///< 0 or NaN where unknown.
  Correlation correlation;
  MeanRow blank;  ///< Empty, or on the same bins; with variances if the pattern has errors.

  /// Whether its first axis goes around the rings.
  bool is_cake() const;
  void fields(auto& visit) { visit(output, axes, empty, wavelength_angstrom, correlation, blank); }
};

/// The attributes of a field that a step adds.
struct FieldLabel {
  std::string name;  ///< As in RowField.
  std::string long_name;
  std::string units;
};

/// Each thread needs its own.
class RowSteps {
 public:
  /// Throws Refused where the settings do not fit the pattern.
  RowSteps(const Settings& settings, Pattern pattern, RowLayout& layout);

  const std::vector<FieldLabel>& labels() const { return labels_; }

  /// Takes any number of whole rows. Many at once are quicker, but no row depends on another.
  void apply(std::span<std::byte> rows, Index row_bytes);

 private:
  // An Index that is named after a field holds its offset in the row.
  struct Window {
    Range bins;
    Index area = 0;
    Index centroid = 0;
    Index area_errors = -1;
  };
  struct WithErrors {
    Index value = 0;
    Index errors = 0;
  };
  struct Fit {
    Range bins;
    double middle = 0;
    std::vector<double> centres;  ///< Rising.
    std::vector<Index> places;    ///< Of each of these, in the user's order.
    WithErrors center, fwhm, area, height, fraction, d_spacing;
    Index status = 0;
    Index chi2 = 0;
    Index reduced_chi2 = 0;
    Index background = 0;
    Index slope = 0;
  };
  struct Ring {
    StrainFitter fitter;
    Index fit = 0;
    Index peak = 0;
    std::array<WithErrors, 3> tensor{};
    Index sectors = 0;
  };
  /// One sector of one row.
  struct Place {
    std::byte* row = nullptr;
    Index sector = 0;
  };

  Index add_field(RowLayout& layout, FieldLabel label, std::vector<Index> shape,
                  PixelType type = PixelType::f64);
  WithErrors add_with_errors(RowLayout& layout, const FieldLabel& label, const std::vector<Index>& shape);
  Range bins_of(const RangeSetting& setting, std::string_view option, Index fewest) const;
  void add_baseline(RowLayout& layout);
  void add_window(RowLayout& layout, const RangeSetting& setting);
  void add_fit(RowLayout& layout, const RangeSetting& setting);
  void add_ring(RowLayout& layout, const StrainSetting& setting, const Settings& settings);

  void subtract_blank(std::byte* row) const;
  void load(Place place, std::span<double> curve) const;
  void find_baselines(std::span<const Place> places);
  void measure(Place place);
  void store(const Fit& fit, const PeakFit& found, Place place) const;
  void find_strain(const Ring& ring, std::byte* row);

  Pattern pattern_;
  Spacing spacing_;
  EmptyBins empty_;
  Index bins_;                       ///< In one sector.
  Index sectors_;                    ///< 1 for a plain pattern.
  std::vector<Index> sector_shape_;  ///< Empty for a plain pattern.
  Index intensity_ = -1;
  Index errors_ = -1;
  Index baseline_ = -1;
  Range own_bytes_;  ///< Of the row.
  double blank_scale_;
  std::optional<BaselineSetting> baseline_setting_;
  std::vector<Window> windows_;
  std::vector<Fit> fits_;
  std::vector<Ring> rings_;
  std::vector<FieldLabel> labels_;

  PeakFitter fitter_;
  std::vector<double> curves_;
  std::vector<double> sigma_;
  std::vector<double> scratch_;
  codec::AlignedVector<double> aligned_scratch_;
};

}  // namespace ringfold::steps
