// Puts runs of pixels in the laboratory.
#pragma once

#include <array>

#include "compute/geometry/coordinate.hpp"
#include "compute/geometry/geometry.hpp"
#include "compute/geometry/parallax.hpp"

namespace ringfold::geometry {

/// Pixel (i, j) has the corners A (i, j), B (i + 1, j), C (i + 1, j + 1) and D (i, j + 1).
enum class Line {
  centres,
  upper,  ///< The corners A and D.
  lower,  ///< The corners B and C.
};

/// pyFAI places corners on the detector in single precision for parallax and for all units but q, 2 theta
/// and r. Near the beam that shows in the fifth digit of d, and so in the default range.
enum class CornerPrecision { exact, single };

class Locator {
 public:
  /// Borrows the geometry.
  Locator(const Geometry& geometry, CornerPrecision precision);

  /// Whether neighbours share their corners. If so, a line of corners has one point more than there are
  /// pixels. If not, it has each pixel's left corner, and then each one's right corner.
  bool shares_corners() const { return geometry_->detector.corners.empty(); }

  void locate(Index row, Range columns, Line line, Points& points) const;

  /// Relative to that of a pixel at the point of normal incidence.
  void solid_angle(Index row, Range columns, std::vector<double>& values) const;

 private:
  /// In the detector's own axes, from the sample: y is axis 1, x is axis 2 and z is the normal.
  void on_detector(Index row, Range columns, Line line, Points& points) const;
  void on_grid(double row, double first_column, Index count, CornerPrecision precision, Points& points) const;
  void from_corners(Index row, Range columns, Line line, Points& points) const;

  const Geometry* geometry_;
  CornerPrecision precision_;
  std::array<double, 9> rotation_;
  std::optional<ParallaxCorrection> parallax_;
};

}  // namespace ringfold::geometry
