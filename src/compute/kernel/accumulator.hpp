// One mean's sums over a batch of frames.
//
// Sums that do not depend on the pixel values are taken once, over all pixels. A frame's invalid pixels
// are collected as losses, for the few bins that have any, and subtracted at the end.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "compute/codec/aligned.hpp"
#include "compute/kernel/bin_sums.hpp"
#include "compute/kernel/packed_slab.hpp"
#include "compute/kernel/walk.hpp"

namespace ringfold::kernel {

class Accumulator {
 public:
  Accumulator(const matrix::OutputRule& rule, std::vector<LinearColumns> slabs);

  /// The batch's tiles have `lanes` lanes, or one.
  void begin_batch(Index lane_count);

  /// Tiles come in order, all of them.
  void add(Index tile_index, const Tile& tile);

  /// Sets the sums that the output's rule needs, for each lane in turn, and calls use(lane).
  void read(Range bins, Index lanes_in_use, BinRun& sums, const std::function<void(Index)>& use) const;

  /// Leaves the bins ready for the next batch. Done piecewise after read(), while they are in cache.
  void clear(Range bins);

 private:
  /// `spread` is the part of the variance that no pixel value enters. `faint_dark` is taken from the signal.
  enum Fixed { entries, count, normalization, spread, squares, faint_dark, fixed_sums };
  using FixedSums = std::array<double, fixed_sums>;

  /// What one entry adds to them. `at` is its pixel's place in the slab's per-pixel arrays.
  FixedSums fixed_share(const LinearColumns& slab, Index at, double weight) const;
  void take_fixed_sums(const LinearColumns& slab);
  void add_run(const LinearColumns& slab, Index first_position, const Walk& walk,
               const std::uint32_t* slot_bin);
  std::span<const Entry> lit_entries(const LinearColumns& slab, Index tile, const Walk& walk);
  double* losses_of(Index bin);
  /// Those of one bin that the lane has not lost.
  FixedSums kept_sums(Index bin, Index lane) const;

  ErrorModel model_;
  float variance_floor_;
  Index lanes_ = 0;
  Index values_ = 0;  ///< Per slot and per bin: the signal's lanes, then the Poisson variance's.
  std::vector<LinearColumns> slabs_;
  WalkFunctions functions_{};
  std::vector<FixedSums> fixed_;
  codec::AlignedVector<float> slots_;
  codec::AlignedVector<double> totals_;
  codec::AlignedVector<double> moments_;
  codec::AlignedVector<double> losses_;    ///< [record][Fixed][lane]
  std::vector<std::int32_t> loss_record_;  ///< By bin; -1 for none.
  std::vector<Entry> lit_entries_;
  std::size_t next_fold_ = 0;
};

}  // namespace ringfold::kernel
