// The shape of a peak: a Gaussian and a Lorentzian of one width, mixed. It is lmfit's PseudoVoigtModel.
#pragma once

#include <cmath>
#include <numbers>

namespace ringfold::steps {

struct Peak {
  double center = 0;
  double fwhm = 0;
  double area = 0;
  double fraction = 0;  ///< The Lorentzian's share of the area.
};

/// The heights of the two parts, for an area and a width of 1: 2 sqrt(ln 2 / pi), and 2 / pi.
inline constexpr double gaussian_height = 0.9394372786996513;
inline constexpr double lorentzian_height = 2 * std::numbers::inv_pi;

inline double height_of(const Peak& peak) {
  return peak.area / peak.fwhm * ((1 - peak.fraction) * gaussian_height + peak.fraction * lorentzian_height);
}

/// For drawing. The fit has its own vector code, whose last bits are the same on every CPU.
inline double pseudo_voigt(double x, const Peak& peak) {
  const double u = (x - peak.center) / peak.fwhm;
  const double gaussian = gaussian_height * std::exp(-4 * std::numbers::ln2 * u * u);
  const double lorentzian = lorentzian_height / (1 + 4 * u * u);
  return peak.area / peak.fwhm * ((1 - peak.fraction) * gaussian + peak.fraction * lorentzian);
}

}  // namespace ringfold::steps
