// What lies above the straight line through a curve's first and last bins, without any fit.
#pragma once

#include <vector>

#include "compute/steps/curve.hpp"

namespace ringfold::steps {

struct NetArea {
  double area = missing;
  double area_error = missing;
  double centroid = missing;
};

/// Bridges empty bins. All is NaN where fewer than three bins are left.
NetArea net_area(const Curve& curve, std::vector<double>& scratch);

}  // namespace ringfold::steps
