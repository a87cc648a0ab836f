// The smooth background under a pattern's peaks. Both methods give pybaselines' numbers.
#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"
#include "compute/codec/aligned.hpp"

namespace ringfold::steps {

/// SNIP (Ryan et al., Nucl. Instrum. Methods B 34 (1988) 396), padded with the end values. Replaces the curve
/// by its baseline. NaN marks an empty bin, which is bridged, or at either end left out.
void snip(std::span<double> curve, Index half_width, std::vector<double>& scratch);

/// arPLS solves this many curves side by side, in the time of one.
inline constexpr Index arpls_lanes = 8;

/// arPLS (Baek et al., Analyst 140 (2015) 250). Replaces up to arpls_lanes curves, each of `bins` values
/// (three or more), by their baselines. NaN marks an empty bin, which gets no weight.
void arpls(std::span<double> curves, Index bins, double lambda, codec::AlignedVector<double>& scratch);

}  // namespace ringfold::steps
