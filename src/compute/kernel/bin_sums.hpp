#pragma once

#include <algorithm>

#include "compute/matrix/slab.hpp"

namespace ringfold::kernel {

/// One bin of one frame, undivided. With c a pixel's weight, s its signal and n its normalisation:
struct BinSums {
  double signal = 0;         ///< Sum of c s.
  double normalization = 0;  ///< Sum of c n. Exactly 0 in a bin without valid pixels.
  double count = 0;          ///< Sum of c.
  double variance = 0;       ///< Sum of c^2 var; for azimuthal errors, of c^2 s^2.
  double cross = 0;          ///< Sum of c^2 s n, for azimuthal errors.
  double squares = 0;        ///< Sum of c^2 n^2, for azimuthal errors.

  /// As if every n had been `monitor` times as large.
  BinSums monitored(double monitor) const {
    return {signal, normalization * monitor, count, variance, cross * monitor, squares * monitor * monitor};
  }

  BinSums& operator+=(const BinSums& other) {
    signal += other.signal;
    normalization += other.normalization;
    count += other.count;
    variance += other.variance;
    cross += other.cross;
    squares += other.squares;
    return *this;
  }

  /// The variance of `signal`. The azimuthal one is the sum of (c s - I c n)^2, expanded.
  double signal_variance(ErrorModel model) const {
    if (model != ErrorModel::azimuthal) return variance;
    if (normalization == 0) return 0;
    const double mean = signal / normalization;
    return std::max(variance - 2 * mean * cross + mean * mean * squares, 0.0);
  }
};

inline bool counts_photons(ErrorModel model) {
  return model == ErrorModel::poisson || model == ErrorModel::hybrid;
}

}  // namespace ringfold::kernel
