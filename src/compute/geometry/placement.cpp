#include "compute/geometry/placement.hpp"

#include "compute/geometry/parallax.hpp"

namespace ringfold::geometry {

void place(const Placement& placement, Geometry& geometry) {
  geometry.pose = placement.pose.value_or(geometry.pose);
  if (placement.wavelength_m == 0 || placement.wavelength_m == geometry.wavelength_m) return;
  if (auto& sensor = geometry.parallax)
    sensor->attenuation_per_m = sensor_attenuation(sensor->material, placement.wavelength_m, "parallax");
  geometry.wavelength_m = placement.wavelength_m;
}

}  // namespace ringfold::geometry
