// The part of a fit that touches every bin: the model, its derivatives, and their products.
#pragma once

#include <span>

#include "base/types.hpp"

namespace ringfold::steps {

/// A model's parameters are the line's value at x = 0 and its slope, and then these for each peak.
enum PeakParameter : Index { area_at, center_at, fwhm_at, fraction_at, peak_parameters };
inline constexpr Index line_parameters = 2;

/// Columns are padded to a multiple of this, with weights of zero. It fixes the order of the sums.
inline constexpr Index model_lanes = 4;

struct WeightedBins {
  Index size = 0;  ///< With the padding.
  const double* x = nullptr;
  const double* y = nullptr;
  const double* weight = nullptr;  ///< 1 / sigma.
};

/// Fills one column for each parameter with the model's derivative, and one more with y less the model. All
/// are multiplied by the weights.
void fill_model_columns(const WeightedBins& bins, std::span<const double> parameters, double* columns);

/// The `count` x `count` dot products of two sets of columns, each `size` long.
void multiply_columns(const double* left, const double* right, Index count, Index size, double* products);

}  // namespace ringfold::steps
