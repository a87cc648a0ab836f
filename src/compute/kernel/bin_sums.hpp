#pragma once

#include <algorithm>
#include <array>

#include "compute/matrix/slab.hpp"

namespace ringfold::kernel {

/// One bin of one frame, undivided. With c a pixel's weight, s its signal and n its normalisation:
template <class T>
struct Sums {
  T signal{};         ///< Sum of c s.
  T normalization{};  ///< Sum of c n. Exactly 0 in a bin without valid pixels.
  T count{};          ///< Sum of c.
  T variance{};       ///< Sum of c^2 var; for azimuthal errors, of c^2 s^2.
  T cross{};          ///< Sum of c^2 s n, for azimuthal errors.
  T squares{};        ///< Sum of c^2 n^2, with any error model.
};

using BinSums = Sums<double>;

/// The sum of (c s - I c n)^2, expanded.
inline double azimuthal_variance(const BinSums& bin) {
  const double mean = bin.signal / bin.normalization;
  return bin.normalization == 0
             ? 0
             : std::max(bin.variance - 2 * mean * bin.cross + mean * mean * bin.squares, 0.0);
}

/// Consecutive bins of one frame, as many as stay in the cache on their way to a row.
struct BinRun : Sums<std::array<double, 128>> {
  static constexpr Index most_bins = 128;

  BinSums operator[](Index i) const {
    return {signal[i], normalization[i], count[i], variance[i], cross[i], squares[i]};
  }
  void set(Index i, const BinSums& bin) {
    signal[i] = bin.signal;
    normalization[i] = bin.normalization;
    count[i] = bin.count;
    variance[i] = bin.variance;
    cross[i] = bin.cross;
    squares[i] = bin.squares;
  }
};

inline bool counts_photons(ErrorModel model) {
  return model == ErrorModel::poisson || model == ErrorModel::hybrid;
}

}  // namespace ringfold::kernel
