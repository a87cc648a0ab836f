// A run of pixels in one row, and what has been computed about it. Each coordinate is computed once however
// many results ask for it, and the corners under one row are kept as those above the next.
#pragma once

#include <array>
#include <deque>

#include "compute/geometry/locator.hpp"

namespace ringfold::geometry {

/// A coordinate at the corners A to D of each pixel. These are rounded to single precision, as pyFAI's are:
/// the outermost one sets the default range, and so every bin edge.
struct Corners {
  std::array<const float*, 4> lines{};

  std::array<double, 4> operator[](Index i) const {
    return {lines[0][i], lines[1][i], lines[2][i], lines[3][i]};
  }
};

/// What a strip returns holds until it is moved to other pixels.
class Strip {
 public:
  /// Borrows the geometry.
  explicit Strip(const Geometry& geometry) : Strip(geometry, CornerPrecision::exact) {}
  Strip(const Geometry& geometry, CornerPrecision precision)
      : geometry_(&geometry), locator_(geometry, precision) {}

  void move_to(Index row, Range columns);
  Index size() const { return columns_.size(); }
  const Geometry& geometry() const { return *geometry_; }

  std::span<const double> centres(const Coordinate& coordinate);
  Corners corners(const Coordinate& coordinate);
  std::span<const double> solid_angle();
  /// Holds until the next call.
  std::span<const double> polarization(double factor, double offset_rad);

 private:
  struct Values {
    Coordinate coordinate;
    bool current = false;
    std::vector<double> exact{};
    std::vector<float> rounded{};
  };
  struct Cache {
    bool located = false;
    Points points;
    std::deque<Values> values;

    void clear();
  };

  const Points& points_on(Line line);
  const Values& values_on(Line line, const Coordinate& coordinate);
  Cache& cache(Line line) { return caches_[static_cast<std::size_t>(line)]; }

  const Geometry* geometry_;
  Locator locator_;
  Index row_ = 0;
  Range columns_;
  std::array<Cache, 3> caches_;
  std::vector<double> solid_angle_;  ///< Empty until it is asked for.
  std::vector<double> polarization_;
};

}  // namespace ringfold::geometry
