// From a place on the radial axis to the spacing of the lattice planes that scatter there.
#pragma once

#include <string_view>

namespace ringfold::steps {

class Spacing {
 public:
  /// The axis is named as a result stores it: "q" in "1/nm". The wavelength may be 0 or NaN if unknown.
  Spacing(std::string_view long_name, std::string_view units, double wavelength_angstrom);

  bool is_known() const { return kind_ != Kind::unknown; }
  /// In angstroms; NaN unless is_known().
  double at(double x) const;
  double error_at(double x, double error) const;

 private:
  enum class Kind { unknown, q, two_theta, d, d_star_squared };

  Kind kind_ = Kind::unknown;
  double scale_ = 1;  ///< To angstroms, their inverses, or radians.
  double wavelength_;
};

}  // namespace ringfold::steps
