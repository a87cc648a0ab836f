#include "compute/steps/sinogram.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "compute/geometry/portable_math.hpp"
#include "compute/steps/curve.hpp"
#include "compute/steps/least_squares.hpp"

namespace ringfold::steps {

namespace {

/// A zero counts as measured: a bin that is zero in all rows is also zero in the slice.
bool is_measured(float value, float empty) {
  return (value - value == 0) & ((value != empty) | (value == 0));
}

}  // namespace

float total_of(std::span<const float> values, float empty) {
  std::array<float, block_bins> sums{};
  for (std::size_t first = 0; first < values.size(); first += block_bins) {
    const auto block = values.subspan(first, std::min<std::size_t>(block_bins, values.size() - first));
    for (std::size_t i = 0; i < block.size(); ++i) sums[i] += is_measured(block[i], empty) ? block[i] : 0;
  }
  return static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
}

Sinograms::Sinograms(const Placement& placement, float empty)
    : placement_(&placement),
      empty_(empty),
      values_(placement.cells() * block_bins, std::numeric_limits<float>::quiet_NaN()),
      is_hit_(placement.cells()) {}

Index Sinograms::bytes(const Placement& placement) {
  return placement.cells() * block_bins * Index{sizeof(float)};
}

void Sinograms::add(Index row, std::span<const float> values) {
  const Index cell = placement_->cell_of_row[row];
  if (cell < 0) return;
  float* const means = &values_[cell * block_bins];
  if (!is_hit_[cell]) {
    is_hit_[cell] = true;
    std::transform(values.begin(), values.end(), means, [empty = empty_](float value) {
      return is_measured(value, empty) ? value : std::numeric_limits<float>::quiet_NaN();
    });
    return;
  }
  std::array<float, block_bins>& counts = repeats_[cell];
  for (std::size_t bin = 0; bin < values.size(); ++bin) {
    if (!is_measured(values[bin], empty_)) continue;
    if (std::isnan(means[bin])) {
      means[bin] = values[bin];
    } else {
      counts[bin] = std::max(counts[bin], 1.0F) + 1;
      means[bin] += (values[bin] - means[bin]) / counts[bin];
    }
  }
}

void Sinograms::fill_gaps() {
  const Index translations = placement_->translations;
  const Index angles = std::ssize(placement_->angles_deg);
  std::array<Index, block_bins> empty_projections{};
  for (Index angle = 0; angle < angles; ++angle) {
    const Index first = angle * translations * block_bins;
    std::array<int, block_bins> gaps{};
    for (Index at = first; at < first + translations * block_bins; at += block_bins) {
      for (Index bin = 0; bin < block_bins; ++bin) gaps[bin] |= std::isnan(values_[at + bin]) ? 1 : 0;
    }
    for (Index bin = 0; bin < block_bins; ++bin) {
      if (gaps[bin] != 0 && !bridge_gaps(&values_[first + bin], translations, block_bins))
        ++empty_projections[bin];
    }
  }
  for (Index bin = 0; bin < block_bins; ++bin) {
    if (empty_projections[bin] == 0 || empty_projections[bin] == angles) continue;
    for (Index translation = 0; translation < translations; ++translation) {
      bridge_gaps(&values_[translation * block_bins + bin], angles, translations * block_bins);
    }
  }
}

void Sinograms::subtract_air() {
  const Index line = placement_->translations * block_bins;
  std::array<double, block_bins> sums{};
  for (Index first = 0; first < std::ssize(values_); first += line) {
    for (Index bin = 0; bin < block_bins; ++bin) {
      sums[bin] += double{values_[first + bin]} + values_[first + line - block_bins + bin];
    }
  }
  std::array<float, block_bins> air{};
  for (Index bin = 0; bin < block_bins; ++bin) {
    air[bin] = static_cast<float>(sums[bin] / static_cast<double>(2 * placement_->angles_deg.size()));
  }
  for (Index first = 0; first < std::ssize(values_); first += block_bins) {
    for (Index bin = 0; bin < block_bins; ++bin) values_[first + bin] -= air[bin];
  }
}

std::optional<double> Sinograms::find_axis() const {
  const Index translations = placement_->translations;
  Square products = Square::Zero(3, 3);
  Vector sums = Vector::Zero(3);
  for (Index angle = 0; angle < std::ssize(placement_->angles_deg); ++angle) {
    double mass = 0;
    double moment = 0;
    for (Index translation = 0; translation < translations; ++translation) {
      const double value = values_[(angle * translations + translation) * block_bins];
      mass += value;
      moment += value * static_cast<double>(translation);
    }
    if (!(std::abs(mass) > 0)) continue;
    const double radians = geometry::radians(placement_->angles_deg[angle]);
    const std::array terms{1.0, geometry::portable_cos(radians), geometry::portable_sin(radians)};
    for (Index i = 0; i < 3; ++i) {
      sums[i] += terms.at(i) * moment / mass;
      for (Index j = 0; j < 3; ++j) products(i, j) += terms.at(i) * terms.at(j);
    }
  }
  if (!solve_symmetric(products, sums) || sums[0] < 0 || sums[0] > static_cast<double>(translations - 1))
    return {};
  return sums[0];
}

}  // namespace ringfold::steps
