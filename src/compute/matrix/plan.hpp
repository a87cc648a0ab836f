// All that decides a job's matrices.
#pragma once

#include "compute/geometry/placement.hpp"
#include "compute/geometry/unit.hpp"

namespace ringfold::matrix {

struct AxisPlan {
  geometry::Unit unit;
  Index bins = 1;
  /// In the unit. Without it, the axis spans the pixels. An azimuth range may run across the cut.
  std::optional<Interval> range;

  void fields(auto& visit) { visit(unit, bins, range); }
};

/// One output's per-pixel arrays for one detector, as places in Plan::masks and Plan::images.
struct PixelMaps {
  std::optional<Index> mask;
  std::optional<Index> flat;
  std::optional<Index> absorption;
  std::optional<Index> variance;

  void fields(auto& visit) { visit(mask, flat, absorption, variance); }
};

struct OutputPlan {
  Projection layout = Projection::pattern;
  AxisPlan radial;
  AxisPlan azimuthal;
  Split split = Split::full;
  bool cut_at_zero = false;  ///< Azimuths run from 0 to 360 degrees, not from -180 to 180.
  Sample sample;
  bool solid_angle = true;
  std::optional<Polarization> polarization;
  std::vector<PixelMaps> maps;  ///< One for each detector.

  void fields(auto& visit) {
    visit(layout, radial, azimuthal, split, cut_at_zero, sample, solid_angle, polarization, maps);
  }
};

struct DetectorPlan {
  geometry::Geometry geometry;
  std::optional<Index> dark;  ///< A place in Plan::images.

  void fields(auto& visit) { visit(geometry, dark); }
};

/// How the frames differ from the geometry of the plan, which is that of the first.
struct Movement {
  bool of_pose = false;
  bool of_wavelength = false;
  bool joins_poses = false;  ///< A row is made of several, as it is of several detectors.
  bool is_exact = false;     ///< Pixels may not be grouped.
  /// All that a default range must span. It is empty where every radial range is given.
  std::vector<geometry::Placement> spanned{};

  bool moves() const { return of_pose || of_wavelength; }
  void fields(auto& visit) { visit(of_pose, of_wavelength, joins_poses, is_exact, spanned); }
};

struct Plan {
  std::vector<DetectorPlan> detectors;
  std::vector<OutputPlan> outputs;
  /// Solid angles are in steradians, and default ranges span all pixel centres, masked or not.
  bool multi_geometry = false;
  std::vector<std::vector<std::uint8_t>> masks;  ///< Non-zero is masked.
  /// A pixel is left out where its dark or variance is not finite, or its normalisation is that or zero.
  std::vector<std::vector<float>> images;
  Movement movement{};

  void fields(auto& visit) { visit(detectors, outputs, multi_geometry, masks, images, movement); }
};

}  // namespace ringfold::matrix
