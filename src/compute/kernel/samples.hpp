// The pixels of one bin of one frame, and sums over them.
#pragma once

#include <limits>

#include "compute/codec/aligned.hpp"
#include "compute/kernel/bin_sums.hpp"

namespace ringfold::kernel {

/// A sample that has been dropped has weight 0.
struct Samples {
  /// Sums run in this many interleaved parts on every SIMD target, so all give the same bits.
  static constexpr Index parts = 8;

  Index count = 0;
  codec::AlignedVector<float> signal;
  codec::AlignedVector<float> normalization;
  codec::AlignedVector<float> weight;
  codec::AlignedVector<float> variance;  ///< Poisson or given, as the error model says.

  /// Makes room for `more`, and for the padding that the sums need.
  void reserve_more(Index more) {
    if (std::ssize(weight) >= count + more + parts) return;
    for (auto* values : {&signal, &normalization, &weight, &variance})
      values->resize(2 * (count + more + parts));
  }
};

/// The samples whose signal / normalisation lies within `reach` of `centre`.
struct Band {
  double centre = 0;
  double reach = std::numeric_limits<double>::max();
};

struct Survivors {
  BinSums sums;
  Index count = 0;
};

/// Drops the samples outside the band, for good, and sums the others.
Survivors sum_within(Samples& samples, Band band, ErrorModel model);

}  // namespace ringfold::kernel
