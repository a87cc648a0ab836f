#include "compute/steps/strain.hpp"

#include "compute/geometry/portable_math.hpp"
#include "compute/steps/least_squares.hpp"

namespace ringfold::steps {

StrainFitter::StrainFitter(std::span<const double> chi_rad, double d0, double wavelength)
    : d0_(d0), cos2_theta_(1 - wavelength * wavelength / (4 * d0 * d0)) {
  using geometry::portable_cos;
  using geometry::portable_sin;
  const double half = cos2_theta_ / 2;
  // A sector sees the mean over its width.
  const double width = chi_rad.size() > 1 ? chi_rad[1] - chi_rad[0] : 1;
  const double damping = portable_sin(width) / width;
  for (const double chi : chi_rad) {
    const double along = damping * portable_cos(2 * chi);
    sectors_.push_back({half * (1 + along), half * (1 - along), 2 * half * damping * portable_sin(2 * chi),
                        portable_cos(chi), portable_sin(chi)});
  }
}

Strain StrainFitter::fit(std::span<const double> spacings, std::span<const double> errors) const {
  Strain strain;
  Square weighted = Square::Zero(terms, terms);
  Square even = weighted;
  Vector sums = Vector::Zero(terms);
  for (std::size_t sector = 0; sector < sectors_.size(); ++sector) {
    if (std::isnan(spacings[sector]) || !(errors[sector] > 0)) continue;
    ++strain.sectors;
    const double weight = d0_ * d0_ / (errors[sector] * errors[sector]);
    const auto& term = sectors_[sector];
    for (Index i = 0; i < terms; ++i) {
      sums[i] += weight * term.at(i) * (spacings[sector] / d0_ - 1);
      for (Index j = 0; j < terms; ++j) {
        weighted(j, i) += weight * term.at(i) * term.at(j);
        even(j, i) += term.at(i) * term.at(j);
      }
    }
  }
  if (strain.sectors < fewest_sectors || !invert_symmetric(weighted) || !invert_symmetric(even))
    return strain;
  // Around a whole ring this is about 8, and around half of one a few hundred. It is the variance that the
  // placing of the sectors alone causes.
  constexpr double most_inflation = 3000;
  if ((even(0, 0) + even(1, 1) + even(2, 2)) * static_cast<double>(strain.sectors) > most_inflation)
    return strain;
  // Seen from beside its centre, a circle also looks a little oval.
  const double a = weighted.col(3).dot(sums);
  const double b = weighted.col(4).dot(sums);
  const std::array oval{a * a + b * b / 2, b * b + a * a / 2, a * b / 2};
  for (Index i = 0; i < 3; ++i) {
    strain.tensor.at(i) = weighted.col(i).dot(sums) - oval.at(i) / cos2_theta_;
    strain.errors.at(i) = std::sqrt(weighted(i, i));
  }
  return strain;
}

}  // namespace ringfold::steps
