// Sigma clipping and quantiles of one bin of one frame.
#pragma once

#include "compute/kernel/samples.hpp"

namespace ringfold::kernel {

class RobustBin {
 public:
  /// The sums over the samples that the rule's reducer keeps. The samples are spent.
  BinSums reduce(const matrix::OutputRule& rule, Samples& samples);

 private:
  /// Samples in order of value each cover an interval of the cumulative weight x normalisation.
  struct Ranked {
    std::uint64_t key;  ///< Sorts by value, then by place in the bin.
    double share;
  };
  struct Crossing {
    std::uint64_t key;
    double begin;
    double end;
  };

  void keep_quantiles(const matrix::OutputRule& rule, Samples& samples);

  /// The first sample whose interval ends at `target` or later, or else the last.
  Crossing find_crossing(double target);

  std::vector<Ranked> ranked_;
  std::vector<Ranked> candidates_;
};

}  // namespace ringfold::kernel
