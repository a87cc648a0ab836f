// Where a detector's pixels are, seen from the sample. Axis 1 is the slow one (rows), axis 2 the fast one.
#pragma once

#include "compute/geometry/spline.hpp"
#include "ringfold/geometry.hpp"

namespace ringfold {

void fields(auto& visit, Pose& pose) {
  visit(pose.distance_m, pose.poni1_m, pose.poni2_m, pose.rot1_rad, pose.rot2_rad, pose.rot3_rad);
}
void fields(auto& visit, Sample& sample) { visit(sample.incidence_rad, sample.tilt_rad, sample.orientation); }

}  // namespace ringfold

namespace ringfold::geometry {

/// Planck's constant times the speed of light, in keV m (exact in the SI).
inline constexpr double hc_kev_m = 1.2398419843320026e-9;

constexpr bool reverses_axis1(int orientation) { return orientation == 1 || orientation == 2; }
constexpr bool reverses_axis2(int orientation) { return orientation == 1 || orientation == 4; }

/// Pixels in the detector's own plane: a uniform grid, a grid bent by a spline, or a list of corners.
struct Detector {
  FrameShape shape;
  double pixel1_m = 0;
  double pixel2_m = 0;
  int orientation = 3;
  std::optional<Spline> spline;
  /// [row][column][corner A to D][depth, axis 1, axis 2] in metres, with the orientation applied; or empty.
  std::vector<float> corners;
  bool flat = true;  ///< No corner has a depth.

  void fields(auto& visit) { visit(shape, pixel1_m, pixel2_m, orientation, spline, corners, flat); }
};

/// A sensor in which a slanted ray travels sideways before it is absorbed.
struct Parallax {
  double attenuation_per_m = 0;
  double thickness_m = 0;
  std::string material{};

  void fields(auto& visit) { visit(attenuation_per_m, thickness_m, material); }
};

struct Geometry {
  Detector detector;
  Pose pose;
  double wavelength_m = 0;  ///< 0 where it is not known.
  std::optional<Parallax> parallax;

  void fields(auto& visit) { visit(detector, pose, wavelength_m, parallax); }
};

}  // namespace ringfold::geometry
