// Functions that give the same bits on every CPU. The C library picks its double-precision routines by the
// processor's features, and they differ in the last place; its long double ones are not picked that way.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace ringfold::geometry {

inline constexpr double pi = std::numbers::pi;

inline double radians(double degrees) { return degrees * (pi / 180); }

inline double portable_sin(double x) { return static_cast<double>(std::sin(static_cast<long double>(x))); }
inline double portable_cos(double x) { return static_cast<double>(std::cos(static_cast<long double>(x))); }

/// Within 2 units in the last place of pi. It has no branch, so a loop over it is vectorised.
[[gnu::always_inline]] inline double portable_atan2(double y, double x) {
  // (atan(t) / t - 1) / t^2 as a polynomial in t^2, through Chebyshev nodes for |t| <= tan(pi / 8).
  constexpr std::array<double, 11> c{-0.3333333333333333,  0.19999999999995513,  -0.1428571428466518,
                                     0.11111111015146714,  -0.0909090457366906,  0.07692183087342026,
                                     -0.06664509989818045, 0.058581362519061465, -0.05085383488842831,
                                     0.03922974453661223,  -0.019174543572021332};
  const double across = std::abs(x);
  const double up = std::abs(y);
  const double small = up > across ? across : up;
  const double large = up > across ? up : across;
  const bool past_eighth = small > (std::numbers::sqrt2 - 1) * large;
  const double divisor = past_eighth ? small + large : large;
  const double t = (past_eighth ? small - large : small) / (divisor == 0 ? 1 : divisor);
  const double t2 = t * t;
  const double t4 = t2 * t2;
  const double even = c[0] + t4 * (c[2] + t4 * (c[4] + t4 * (c[6] + t4 * (c[8] + t4 * c[10]))));
  const double odd = c[1] + t4 * (c[3] + t4 * (c[5] + t4 * (c[7] + t4 * c[9])));
  const double octant = (past_eighth ? pi / 4 : 0) + (t + t * t2 * (even + t2 * odd));
  const double quadrant = up > across ? pi / 2 - octant : octant;
  return std::copysign(x < 0 ? pi - quadrant : quadrant, y);
}

}  // namespace ringfold::geometry
