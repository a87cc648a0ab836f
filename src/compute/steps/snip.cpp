#include <algorithm>

#include "compute/steps/baseline.hpp"
#include "compute/steps/curve.hpp"

namespace ringfold::steps {

void snip(std::span<double> curve, Index half_width, std::vector<double>& scratch) {
  while (!curve.empty() && std::isnan(curve.front())) curve = curve.subspan(1);
  while (!curve.empty() && std::isnan(curve.back())) curve = curve.first(curve.size() - 1);
  if (!bridge_gaps(curve.data(), std::ssize(curve))) return;
  const Index size = std::ssize(curve) + 2 * half_width;
  scratch.resize(2 * size);
  double* const padded = scratch.data();
  double* const means = padded + size;
  std::fill_n(padded, half_width, curve.front());
  std::fill_n(std::copy(curve.begin(), curve.end(), padded + half_width), half_width, curve.back());
  for (Index reach = 1; reach <= half_width; ++reach) {
    for (Index i = reach; i < size - reach; ++i) means[i] = (padded[i - reach] + padded[i + reach]) / 2;
    for (Index i = reach; i < size - reach; ++i) padded[i] = means[i] < padded[i] ? means[i] : padded[i];
  }
  std::copy_n(padded + half_width, curve.size(), curve.begin());
}

}  // namespace ringfold::steps
