// The shares of share_outline() for the pixels that cover at most three bins, as most do, several at a time.
#pragma once

#include <array>

#include "compute/geometry/strip.hpp"
#include "compute/matrix/bins.hpp"
#include "compute/matrix/slab.hpp"

namespace ringfold::matrix {

struct NarrowOutlines {
  static constexpr Index most_pixels = 128;
  static constexpr int most_bins = 3;

  /// -1 for a pixel that is left to share_outline(): one that is wider, not wholly in range or across the
  /// cut, and the last few.
  std::array<std::int32_t, most_pixels> first_bin;
  std::array<std::array<float, most_pixels>, most_bins> weights;

  /// A pixel is across the cut where `sense` times the signed area of its outline is positive.
  NarrowOutlines(const geometry::Corners& radial, const geometry::Corners& azimuthal, Range pixels,
                 const Bins& bins, double sense);

  /// Appends columns for `pixels`, which count from the first of this object, up to the first that has no
  /// shares here and is not left out. Returns that one.
  Index append(const std::uint8_t* left_out, Range pixels, Columns& columns) const;
};

}  // namespace ringfold::matrix
