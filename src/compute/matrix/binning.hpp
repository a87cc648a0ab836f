// One output's bins, and the entries that they give the pixels of a strip.
#pragma once

#include "compute/geometry/strip.hpp"
#include "compute/matrix/pixel_groups.hpp"

namespace ringfold::matrix {

class Binning {
 public:
  /// The least radial value, the negative of the greatest, and the same for the azimuthal axis.
  static constexpr std::size_t extent_count = 4;

  /// Borrows the output.
  Binning(const OutputPlan& output, bool multi_geometry);

  bool needs_extents() const { return measures_radial() || measures_azimuthal(); }
  /// `masked` has a value for each pixel of the strip.
  void measure(geometry::Strip& strip, std::span<const std::uint8_t> masked, std::span<double> extents) const;
  void fix(std::span<const double> extents);

  const Bins& radial() const { return radial_; }
  const Bins& azimuthal() const { return azimuthal_; }

  /// Appends a column for each pixel of the strip.
  void add(geometry::Strip& strip, std::span<const std::uint8_t> masked, Columns& columns);
  /// Of a pattern's split pixels, along its axis. They hold until the next call.
  std::span<const Footprint> footprints(geometry::Strip& strip, std::span<const std::uint8_t> masked);

 private:
  bool measures_radial() const { return !output_->radial.range; }
  bool measures_azimuthal() const {
    return output_->layout != Projection::pattern && !output_->azimuthal.range;
  }
  void fix_azimuthal(std::span<const double> extents);

  bool selects(Interval azimuths) const;
  double turn_into_range(double azimuth) const;
  Quad unwrapped(const Quad& radial, Quad azimuthal, int orientation) const;

  void add_boxes(geometry::Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) const;
  void add_outlines(geometry::Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) const;
  void add_cells(geometry::Strip& strip, std::span<const std::uint8_t> masked, Columns& columns);
  Index bin_of(Index column, Index row) const { return column * radial_stride_ + row * azimuthal_stride_; }

  const OutputPlan* output_;
  bool multi_geometry_;
  geometry::Coordinate radial_coordinate_;
  geometry::Coordinate azimuthal_coordinate_;
  bool periodic_;  ///< The second axis is an azimuth.
  Index radial_stride_;
  Index azimuthal_stride_;
  Bins radial_;
  Bins azimuthal_;
  bool crosses_cut_ = false;  ///< The azimuth range does.
  CellShares cells_;
  std::vector<Footprint> footprints_;
};

}  // namespace ringfold::matrix
