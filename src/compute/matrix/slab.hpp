// What the kernel needs to know of a job: the sparse matrices, a slab of pixels at a time, and the rules
// that turn their sums into results. Nothing here depends on how the weights came about.
#pragma once

#include <limits>

#include "base/types.hpp"

namespace ringfold::matrix {

/// Slab k is the pixels [k, k + 1) x slab_pixels of the flattened frame; the last may be shorter. Ranks
/// build slabs independently, so a slab must depend on its own pixels and on the agreed axes alone.
inline constexpr Index slab_pixels = 32768;

/// One output's share of a slab, in compressed sparse column form: a column is a pixel.
struct Columns {
  std::vector<std::uint32_t>
      start;                       ///< Pixel i has the entries [start[i], start[i + 1]); a masked one, none.
  std::vector<std::uint32_t> bin;  ///< For a cake, azimuthal index x radial bins + radial index.
  std::vector<float> weight;
  std::vector<float> normalization;  ///< Per pixel: factor x flat x solid angle x polarization x absorption.
  std::vector<float> variance;       ///< Per pixel, for ErrorModel::variance; otherwise empty.
};

struct Slab {
  Index pixels = 0;
  std::vector<float> dark;  ///< Per pixel, or empty. Finite wherever a pixel has entries.
  std::vector<Columns> outputs;
};

struct OutputRule {
  std::vector<Index> shape;  ///< {radial} or {azimuthal, radial}.
  ErrorModel error_model = ErrorModel::none;
  bool poisson_floor = true;  ///< A pixel's variance is max(raw, 1); without the floor, max(raw, 0).
  Reducer reducer = Reducer::mean;
  double clip_threshold = 5;
  Index clip_iterations = 5;
  double quantile_low = 0.5;
  double quantile_high = 0.5;
  double normalization_factor = 1;  ///< It acts as a monitor does, so it needs no matrix of its own.
  bool save_sums = false;
  bool save_squares = false;  ///< With the sums and an error model: that of the squared normalisations.
  float empty = 0;            ///< I and its error in a bin that has no valid pixel.

  Index bins() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
  void fields(auto& visit) {
    visit(shape, error_model, poisson_floor, reducer, clip_threshold, clip_iterations, quantile_low,
          quantile_high, normalization_factor, save_sums, save_squares, empty);
  }
};

/// Raw values that take a pixel out of the one frame in which it holds them. Beside these, NaN, the
/// infinities and 2^32 - 1 in a uint32 frame are always invalid.
struct InvalidValues {
  struct Dummy {
    double value = 0;  ///< Invalid: |raw - value| <= delta, in float32.
    double delta = 0;
    bool wraps = false;  ///< Cast to the frame's type first, as Dectris's -2 is: 65534 in uint16.

    void fields(auto& visit) { visit(value, delta, wraps); }
  };
  std::vector<Dummy> dummies;
  double valid_min = -std::numeric_limits<double>::infinity();  ///< Inclusive, and compared exactly.
  double valid_max = std::numeric_limits<double>::infinity();

  void fields(auto& visit) { visit(dummies, valid_min, valid_max); }
};

}  // namespace ringfold::matrix
