// What may differ from one frame to the next.
#pragma once

#include <array>

#include "compute/geometry/geometry.hpp"

namespace ringfold::geometry {

struct Placement {
  std::optional<Pose> pose{};  ///< Without it, the geometry's own holds.
  double wavelength_m = 0;     ///< 0 for the geometry's own.

  /// Stored identities hold a hash of these.
  std::array<double, 7> numbers() const {
    const Pose at = pose.value_or(Pose{});
    return {wavelength_m, at.distance_m, at.poni1_m, at.poni2_m, at.rot1_rad, at.rot2_rad, at.rot3_rad};
  }
  bool operator==(const Placement&) const = default;
  void fields(auto& visit) { visit(pose, wavelength_m); }
};

/// Throws Refused where the parallax correction does not know the sensor at that wavelength.
void place(const Placement& placement, Geometry& geometry);

}  // namespace ringfold::geometry
