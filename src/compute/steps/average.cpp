#include "compute/steps/average.hpp"

#include <algorithm>
#include <numeric>

#include "compute/geometry/portable_math.hpp"

namespace ringfold::steps {

RowAverage::RowAverage(Index bins, EmptyBins empty) : bins_(bins), empty_(empty) {}

void RowAverage::add(std::span<const float> intensity, std::span<const float> errors) {
  for (std::size_t i = 0; i < bins_.size(); ++i) {
    const float error = errors.empty() ? 0 : errors[i];
    if (empty_.surely_holds(intensity[i], error)) continue;
    ++bins_[i].count;
    bins_[i].sum += intensity[i];
    bins_[i].variances += double{error} * error;
  }
}

MeanRow RowAverage::mean() const {
  MeanRow mean;
  for (const Bin& bin : bins_) {
    const double count = bin.count > 0 ? bin.count : missing;
    mean.intensity.push_back(bin.sum / count);
    if (empty_.has_errors) mean.variance.push_back(bin.variances / (count * count));
  }
  return mean;
}

double RowAverage::distance(std::span<const float> intensity, std::span<const float> errors) const {
  double total = 0;
  double count = 0;
  for (std::size_t i = 0; i < bins_.size(); ++i) {
    const Bin& bin = bins_[i];
    if (bin.count == 0 || empty_.surely_holds(intensity[i], errors.empty() ? 0 : errors[i])) continue;
    const double variance = empty_.has_errors ? bin.variances / bin.count : 1;
    if (!(variance > 0)) continue;
    const double difference = intensity[i] - bin.sum / bin.count;
    total += difference * difference / variance;
    ++count;
  }
  return count > 0 ? total / count : 0;
}

double student_tail(double t, Index degrees_of_freedom) {
  // Abramowitz and Stegun, 26.7.3 and 26.7.4.
  const auto degrees = static_cast<double>(degrees_of_freedom);
  const double cos2 = degrees / (degrees + t * t);
  const double sine = std::sqrt(1 - cos2);
  const bool is_odd = degrees_of_freedom % 2 == 1;
  double term = is_odd ? std::sqrt(cos2) : 1;
  double series = 0;
  for (Index power = is_odd ? 1 : 0; power <= degrees_of_freedom - 2; power += 2) {
    series += term;
    term *= cos2 * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  const double within =
      is_odd ? (geometry::portable_atan2(sine, std::sqrt(cos2)) + sine * series) * 2 / geometry::pi
             : sine * series;
  return (1 - within) / 2;
}

std::vector<Index> find_outliers(std::span<const double> distances) {
  std::vector<Index> order(distances.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return distances[a] < distances[b]; });
  // The test asks of ever larger sets whether their largest value stands out. The first that does is an
  // outlier, and so are all above it.
  double mean = 0;
  double squares = 0;
  for (Index below = 0; below < std::ssize(order); ++below) {
    const auto value = static_cast<double>(std::cbrt(static_cast<long double>(distances[order[below]])));
    const auto count = static_cast<double>(below + 1);
    const double excess = value - mean;
    if (below >= 2 && 2 * below > std::ssize(order) && excess > 1e-6 * value) {
      // Rosner's statistic, turned into the t of this value against the smaller ones.
      const double t = excess / std::sqrt(squares / (count - 2) * count / (count - 1));
      if (t > 3 && student_tail(t, below - 1) * count < outlier_significance) {
        return {order.begin() + below, order.end()};
      }
    }
    mean += excess / count;
    squares += excess * (value - mean);
  }
  return {};
}

}  // namespace ringfold::steps
