// The strain across the beam, from how a ring's spacing changes around it:
//
//   d / d0 - 1 = cos^2(theta) (exx cos^2(chi) + eyy sin^2(chi) + exy sin(2 chi)) + a cos(chi) + b sin(chi)
//
// The last two terms take up a wrong beam centre.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "compute/steps/curve.hpp"

namespace ringfold::steps {

struct Strain {
  std::array<double, 3> tensor{missing, missing, missing};  ///< exx, eyy and exy.
  std::array<double, 3> errors{missing, missing, missing};
  Index sectors = 0;  ///< That had a spacing.
};

class StrainFitter {
 public:
  static constexpr Index fewest_sectors = 6;

  /// `chi_rad` holds the middles of evenly spaced sectors. Lengths are in one unit.
  StrainFitter(std::span<const double> chi_rad, double d0, double wavelength);

  /// A sector without a spacing holds NaN. The result is NaN where the rest are too few, or lie too close
  /// together to tell the terms apart.
  Strain fit(std::span<const double> spacings, std::span<const double> errors) const;

 private:
  static constexpr Index terms = 5;

  std::vector<std::array<double, terms>> sectors_;
  double d0_;
  double cos2_theta_;
};

}  // namespace ringfold::steps
