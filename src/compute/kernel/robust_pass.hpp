// The results that are not linear. They need a bin's pixels together, so they work on whole frames.
#pragma once

#include <array>

#include "compute/kernel/packed_slab.hpp"
#include "compute/kernel/robust_bin.hpp"
#include "compute/kernel/rows.hpp"
#include "compute/kernel/validity.hpp"

namespace ringfold::kernel {

class RobustPass {
 public:
  RobustPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs, Index pixels);

  bool empty() const { return outputs_.empty(); }

  void integrate(ByteView pixels, const FrameUse& use, const Validity& validity, Rows& rows);

 private:
  /// Neighbouring bins are collected together, since their pixels share cache lines and pages.
  static constexpr Index group_bins = 8;

  /// A bin's members within one slab.
  struct Run {
    Index bin;
    Index slab;
    std::span<const Member> members;
  };
  struct Output {
    Index index;
    matrix::OutputRule rule;
    std::vector<Run> runs;  ///< By group of bins, then by slab.
  };

  void collect(const Output& output, const Run& run, Samples& samples) const;

  std::span<const PackedSlab> slabs_;
  std::vector<Output> outputs_;
  std::vector<float> values_;
  std::array<Samples, group_bins> samples_;
  RobustBin reducer_;
};

}  // namespace ringfold::kernel
