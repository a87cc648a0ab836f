#include "compute/steps/window.hpp"

#include <algorithm>

namespace ringfold::steps {

NetArea net_area(const Curve& curve, std::vector<double>& scratch) {
  // The trapezoid rule gives each valid bin a width.
  std::vector<double>& widths = scratch;
  widths.assign(curve.size(), 0);
  Index first = -1;
  Index last = -1;
  Index valid = 0;
  for (Index i = 0; i < curve.size(); ++i) {
    if (std::isnan(curve.y[i])) continue;
    if (++valid == 1) first = last = i;
    widths[i] = (curve.x[i] - curve.x[last]) / 2;
    widths[last] += widths[i];
    last = i;
  }
  if (valid < 3) return {};

  const double length = curve.x[last] - curve.x[first];
  const double slope = (curve.y[last] - curve.y[first]) / length;
  double area = 0;
  double moment = 0;
  for (Index i = first + 1; i < last; ++i) {
    if (std::isnan(curve.y[i])) continue;
    const double along = curve.x[i] - curve.x[first];
    const double net = widths[i] * (curve.y[i] - curve.y[first] - slope * along);
    area += net;
    moment += net * along;
  }
  NetArea result{.area = area, .centroid = area == 0 ? missing : curve.x[first] + moment / area};
  if (curve.sigma.empty()) return result;

  // The line takes length / 2 times each end away. `widths` become each bin's share of the error.
  widths[first] -= length / 2;
  widths[last] -= length / 2;
  double variance = 0;
  for (Index i = first; i <= last; ++i) {
    if (std::isnan(curve.y[i])) continue;
    widths[i] *= curve.sigma[i];
    variance += widths[i] * widths[i];
  }
  for (Index lag = 1; lag <= curve.lags; ++lag) {
    for (Index i = first; i + lag <= last; ++i) {
      variance += 2 * curve.correlation_at(lag)[i] * widths[i] * widths[i + lag];
    }
  }
  result.area_error = std::sqrt(variance);
  return result;
}

}  // namespace ringfold::steps
