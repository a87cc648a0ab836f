// One mean's sums over a batch of frames.
//
// Sums that do not depend on the pixel values are taken once, over all pixels. A frame's invalid pixels
// are collected as losses, for the few bins that have any, and subtracted at the end.
#pragma once

#include <array>

#include "compute/codec/aligned.hpp"
#include "compute/kernel/bin_sums.hpp"
#include "compute/kernel/packed_slab.hpp"
#include "compute/kernel/walk.hpp"

namespace ringfold::kernel {

class Accumulator {
 public:
  Accumulator(const matrix::OutputRule& rule, std::vector<LinearColumns> slabs);

  void begin_batch();

  /// Tiles come in order, all of them.
  void add(Index tile_index, const Tile& tile, const float* dark);

  /// The matrix comes from main memory. Each lane asks for a share of the tiles' entries, so that they arrive
  /// during the decoding. The tiles lie in one slab.
  void prefetch(Range tiles, Index lane) const;

  void read(Index lane, Index first_bin, std::span<BinSums> sums) const;

  /// Leaves the bins ready for the next batch. Done piecewise after read(), while they are in cache.
  void clear(Range bins);

 private:
  enum Fixed { entries, count, normalization, spread, fixed_sums };
  using FixedSums = std::array<double, fixed_sums>;

  /// What one entry adds to them. `at` is its pixel's place in the slab's per-pixel arrays.
  FixedSums fixed_share(const LinearColumns& slab, Index at, double weight) const;
  void take_fixed_sums(const LinearColumns& slab);
  void add_run(const LinearColumns& slab, Index first_position, const Walk& walk,
               const std::uint32_t* slot_bin);
  std::span<const Entry> lit_entries(const LinearColumns& slab, Index tile, const Walk& walk);
  double* losses_of(Index bin);

  ErrorModel model_;
  float variance_floor_;
  Index values_;  ///< Per slot and per bin: the signal's lanes, then the Poisson variance's.
  std::vector<LinearColumns> slabs_;
  WalkFunctions functions_;
  std::vector<FixedSums> fixed_;
  codec::AlignedVector<float> slots_;
  codec::AlignedVector<double> totals_;
  codec::AlignedVector<double> moments_;
  codec::AlignedVector<double> losses_;    ///< [record][Fixed][lane]
  std::vector<std::int32_t> loss_record_;  ///< By bin; -1 for none.
  std::vector<Entry> lit_entries_;
  std::size_t next_fold_ = 0;
  bool was_sparse_ = false;
};

}  // namespace ringfold::kernel
