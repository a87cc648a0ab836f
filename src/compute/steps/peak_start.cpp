#include "compute/steps/peak_start.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ringfold::steps {
namespace {

/// The run of bins within `cell` whose sum stands out most from noise. sum_of(run) gives that sum.
template <class Sum>
Range highest_hump(Range cell, Index widest, Sum sum_of) {
  Range best{cell.begin, cell.begin + 1};
  double best_score = -std::numeric_limits<double>::infinity();
  for (Index width = 1; width <= std::min(widest, cell.size()); width += 1 + width / 2) {
    const double scale = 1 / std::sqrt(static_cast<double>(width));
    for (Index first = cell.begin; first + width <= cell.end; ++first) {
      const double score = scale * sum_of({first, first + width});
      if (score <= best_score) continue;
      best_score = score;
      best = {first, first + width};
    }
  }
  return best;
}

}  // namespace

std::vector<double> start_values(std::span<const double> x, std::span<double> y,
                                 std::span<const double> centres, Start start) {
  const Index size = std::ssize(x);
  const double step = (x.back() - x.front()) / static_cast<double>(size - 1);
  const Index end_bins = 1 + size / 16;
  const double left = std::accumulate(y.begin(), y.begin() + end_bins, 0.0) / static_cast<double>(end_bins);
  const double right = std::accumulate(y.end() - end_bins, y.end(), 0.0) / static_cast<double>(end_bins);
  const double slope = (right - left) / (step * static_cast<double>(size - end_bins));
  const double level = (left + right - slope * (x.front() + x.back())) / 2;
  std::vector<double> parameters{level, slope};

  double total = 0;
  for (Index i = 0; i < size; ++i) y[i] = total += y[i] - level - slope * x[i];
  const auto sum_of = [y](Range run) { return y[run.end - 1] - (run.begin > 0 ? y[run.begin - 1] : 0); };
  const auto bin_at = [&](double place) {
    return static_cast<Index>(
        std::clamp((place - x.front()) / step + 0.5, 0.0, static_cast<double>(size - 1)));
  };

  for (std::size_t peak = 0; peak < centres.size(); ++peak) {
    const Index begin = peak == 0 ? 0 : bin_at((centres[peak - 1] + centres[peak]) / 2);
    const Index end = peak + 1 == centres.size() ? size : bin_at((centres[peak] + centres[peak + 1]) / 2);
    Range hump = highest_hump({begin, std::max(end, begin + 1)}, size / 2, sum_of);
    if (start == Start::as_given) {
      const Index bin = bin_at(centres[peak]);
      const Index reach = std::min({hump.size() / 2, bin, size - 1 - bin});
      hump = {bin - reach, bin + reach + 1};
    }
    // The best run is about 1.2 times as wide as the peak, and holds about 0.7 of its area.
    const double area = 1.4 * step * std::abs(sum_of(hump));
    const double fwhm = step * std::max(1.5, static_cast<double>(hump.size()) / 1.2);
    parameters.insert(parameters.end(), {area, (x[hump.begin] + x[hump.end - 1]) / 2, fwhm, 0.5});
  }
  return parameters;
}

}  // namespace ringfold::steps
