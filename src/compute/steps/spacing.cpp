#include "compute/steps/spacing.hpp"

#include <array>
#include <utility>

#include "compute/geometry/portable_math.hpp"
#include "compute/steps/curve.hpp"

namespace ringfold::steps {

Spacing::Spacing(std::string_view long_name, std::string_view units, double wavelength_angstrom)
    : wavelength_(wavelength_angstrom) {
  constexpr std::array<std::pair<std::string_view, double>, 5> scales{
      {{"1/nm", 0.1}, {"1/nm^2", 0.01}, {"nm", 10}, {"m", 1e10}, {"degrees", geometry::pi / 180}}};
  for (const auto& [name, scale] : scales) {
    if (name == units) scale_ = scale;
  }
  if (long_name.starts_with('q')) kind_ = Kind::q;
  if (long_name == "2theta" && wavelength_ > 0) kind_ = Kind::two_theta;
  if (long_name == "d") kind_ = Kind::d;
  if (long_name == "d*2") kind_ = Kind::d_star_squared;
}

double Spacing::at(double x) const {
  const double value = std::abs(x * scale_);
  switch (kind_) {
    case Kind::q:
      return 2 * geometry::pi / value;
    case Kind::two_theta:
      return wavelength_ / (2 * geometry::portable_sin(value / 2));
    case Kind::d:
      return value;
    case Kind::d_star_squared:
      return 1 / std::sqrt(value);
    default:
      return missing;
  }
}

double Spacing::error_at(double x, double error) const {
  const double d = at(x);
  if (kind_ == Kind::two_theta) {
    const double sine = wavelength_ / (2 * d);
    return d * std::sqrt(1 - sine * sine) / sine * error * scale_ / 2;
  }
  return d * error / std::abs(x) / (kind_ == Kind::d_star_squared ? 2 : 1);
}

}  // namespace ringfold::steps
