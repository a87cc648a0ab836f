// One matrix for every energy. A change of wavelength only stretches q, so pixels that cover nearly the same
// stretch of q do so at any energy. The matrix adds such pixels up, whole. Each frame's groups are then
// shared among its bins, by the rules for single pixels.
//
// The groups depend on the geometry and the mask alone, and so on no frame's energy.
#pragma once

#include <functional>

#include "compute/matrix/bins.hpp"
#include "compute/matrix/slab.hpp"
#include "compute/matrix/weights.hpp"

namespace ringfold::matrix {

/// The stretch of q that one split pixel covers.
struct Footprint {
  Quad knots{};     ///< Ascending. Its density is linear between them, and 0 at the outer two.
  double size = 0;  ///< The span of its corners, however it is split. 0 for a pixel that is left out.
};

struct GroupFootprint {
  Quad knots{};
  double lean = 0.5;  ///< The density at the second knot, over the sum of those at the second and third.
  Interval reach;     ///< The mean ends of the members,
  double blur = 0;    ///< which are scattered over about this width.
};

/// What it takes to share the groups of one output among its bins.
struct Regrouping {
  /// At which the footprints hold.
  static constexpr double wavelength_m = 1e-10;
  /// The number of groups is a multiple of this, and not 0.
  static constexpr Index step = 4;

  std::vector<GroupFootprint> groups;  ///< Roughly in the order of their centres.
  Bins bins;
  Split split = Split::full;
};

class PixelGroups {
 public:
  using Visit = std::function<void(std::span<const Footprint>)>;

  /// `each_strip` goes through all pixels of a detector, in order.
  PixelGroups(const std::function<void(const Visit&)>& each_strip, FrameShape shape, Split split);

  const std::vector<GroupFootprint>& footprints() const { return footprints_; }

  /// Appends a column for each pixel. These must be among those that the groups were made of.
  void add(std::span<const Footprint> pixels, Columns& columns) const;

 private:
  /// A narrow band of q. Its pixels are sorted into cells by their centres and by their sizes.
  struct Ring {
    Index pixels = 0;
    double size_sum = 0;
    Interval sizes{HUGE_VAL, 0};
    Index first_cell = 0;
    Index centre_cells = 1;
    Index size_cells = 1;
    double cells_per_size = 0;
  };

  double ring_place(const Footprint& pixel) const { return (mean_of(pixel.knots) - start_) * per_ring_; }
  void divide_rings(double fineness);
  Index cell_of(const Footprint& pixel) const;
  void fill_cells(const std::function<void(const Visit&)>& each_strip, Split split);

  double start_ = 0;
  double per_ring_ = 0;
  std::vector<Ring> rings_;
  std::vector<std::uint32_t> group_of_cell_;
  std::vector<GroupFootprint> footprints_;
};

}  // namespace ringfold::matrix
