// The sparse product: a run of matrix entries against one tile. Accumulators are [index][lane].
//
// Every route does the same float operations in the same order, a product and then a sum, so the width of
// the tile and of the vectors leaves no trace in the result.
#pragma once

#include "compute/kernel/tile.hpp"

namespace ringfold::kernel {

struct Walk {
  Tile tile;
  std::span<const Entry> entries;
  const float* dark = nullptr;  ///< Per position, or null.
};

/// The functions of the SIMD target in use.
struct WalkFunctions {
  /// slots[slot] += weight x (raw - dark)
  void (*add_signal)(const Walk& walk, float* slots);

  /// The same into slots[slot][0], and slots[slot][1] += weight^2 x max(raw - floor, 0).
  void (*add_signal_and_variance)(const Walk& walk, float floor, float* slots);

  /// With s = raw - dark: moments[bin][0] += (weight s)^2, moments[bin][1] += weight^2 s normalization.
  /// In double, since the azimuthal variance is a small difference of these.
  void (*add_moments)(const Walk& walk, const std::uint32_t* slot_bin, const float* normalization,
                      double* moments);

  /// totals[i] += amounts[i] in the lanes where the pixel is NaN.
  void (*add_where_invalid)(const float* pixel, std::span<const double> amounts, double* totals);

  /// Adds each slot, `values` floats, to its bin and clears it.
  void (*fold)(float* slots, std::span<const std::uint32_t> slot_bin, Index values, double* totals);
};

/// For tiles of `lanes` lanes, or of one.
WalkFunctions walk_functions(Index lane_count);

}  // namespace ringfold::kernel
