// The sinograms of a block of bins. All bins share one geometry, so they lie side by side.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "compute/codec/aligned.hpp"
#include "compute/steps/placement.hpp"

namespace ringfold::steps {

inline constexpr Index block_bins = 64;

class Sinograms {
 public:
  /// Borrows the placement. `empty` is the value of a bin without pixels.
  Sinograms(const Placement& placement, float empty);
  /// What one of these holds in memory.
  static Index bytes(const Placement& placement);

  /// Up to block_bins values of one row. A cell is the mean of its rows.
  void add(Index row, std::span<const float> values);

  /// Fills each cell that has no value from its neighbours. A bin that is empty in all rows stays NaN.
  void fill_gaps();
  /// Subtracts from each bin its mean at the first and last translations, where the beam misses the sample.
  void subtract_air();

  /// Where the rotation axis is, counted in translations, from a sinusoid through the centres of mass of the
  /// first bin's projections. Air must be subtracted. Empty where that gives no place within the scan.
  std::optional<double> find_axis() const;

  /// [angle][translation][bin]
  const float* values() const { return values_.data(); }
  float empty() const { return empty_; }

 private:
  const Placement* placement_;
  float empty_;
  codec::AlignedVector<float> values_;
  std::vector<bool> is_hit_;  ///< For each cell.
  /// For each bin of a cell that has had several rows, how many had a value.
  std::map<Index, std::array<float, block_bins>> repeats_;
};

/// Of the bins that are not empty.
float total_of(std::span<const float> values, float empty);

/// Filtered back-projection with a ramp filter, as scikit-image's iradon does it. `slice` becomes
/// [row][column][bin], of translations x translations voxels with the axis at [translations / 2] of each.
/// A bin that is empty in all rows is empty in all voxels.
void back_project(
    const Placement& placement, const Sinograms& sinograms, double axis, codec::AlignedVector<float>& slice,
    const Heartbeat& heartbeat = [] {});

}  // namespace ringfold::steps
