// The results that are not linear. Once a batch's values are all kept, they are taken bin by bin, every frame
// in its lane.
#pragma once

#include <array>

#include "compute/kernel/batch.hpp"
#include "compute/kernel/packed_slab.hpp"
#include "compute/kernel/robust_bin.hpp"

namespace ringfold::kernel {

class RobustPass {
 public:
  /// Borrows the slabs and `kept`.
  RobustPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs, Index pixels,
             KeptValues& kept, Index most_bytes);

  /// What a batch of `frames` takes, where the largest bin has `members`.
  static Index bytes(Index pixels, Index members, Index frames);

  bool empty() const { return outputs_.empty(); }
  Index most_frames() const { return most_frames_; }
  KeptValues& kept() { return *kept_; }

  void deliver(const Batch& batch);

 private:
  /// A bin's members within one slab.
  struct Run {
    const Member* members;
    std::uint32_t size;
    std::uint32_t slab;
  };
  struct Output {
    Index index;
    matrix::OutputRule rule;
    std::vector<Run> runs;         ///< By bin, then by slab.
    std::vector<Index> first_run;  ///< Of each bin, and then the end.
  };

  std::span<const BinPixel> collect(const Output& output, Index bin);

  std::span<const PackedSlab> slabs_;
  KeptValues* kept_;
  std::vector<Output> outputs_;
  Index most_frames_ = lanes;
  std::vector<BinPixel> pixels_;
  RobustScratch scratch_;
  std::vector<BinRun> sums_;  ///< By lane.
};

}  // namespace ringfold::kernel
