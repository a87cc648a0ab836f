// From positions in the laboratory to the quantities that are binned.
#pragma once

#include <vector>

#include "compute/geometry/unit.hpp"

namespace ringfold::geometry {

/// In metres from the sample: x is horizontal, y is up and z is along the beam.
struct Points {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> z;
};

struct Coordinate {
  Quantity quantity = Quantity::q;
  Sample sample{};
  bool cut_at_zero = false;  ///< An azimuth runs from 0 to 2 pi.

  bool operator==(const Coordinate&) const = default;
};

void evaluate(const Coordinate& coordinate, double wavelength_m, const Points& points,
              std::vector<double>& values);

/// The share of the intensity that a beam of this polarization scatters towards each point.
void polarization(double factor, double offset_rad, const Points& points, std::vector<double>& values);

}  // namespace ringfold::geometry
