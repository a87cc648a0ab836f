// A slanted ray is recorded further from the point of normal incidence than where it enters the sensor.
#pragma once

#include "compute/geometry/geometry.hpp"

namespace ringfold::geometry {

/// In 1/m, from config/sensors.json. Throws Refused, with a message that starts with `what`.
double sensor_attenuation(const std::string& material, double wavelength_m, const std::string& what);

class ParallaxCorrection {
 public:
  /// A thickness of 0 is a sensor that stops every ray.
  ParallaxCorrection(const Parallax& sensor, double distance_m);

  /// Moves recorded positions, measured from the point of normal incidence, to where the rays entered.
  void apply(std::span<double> along1, std::span<double> along2) const;

 private:
  double distance_m_;
  std::vector<double> shifts_m_;  ///< At even steps in the sine of the recorded position's angle.
};

}  // namespace ringfold::geometry
