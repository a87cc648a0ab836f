// The mean of a result's rows, for a blank and for --average.
#pragma once

#include "compute/steps/average.hpp"
#include "io/results/result.hpp"

namespace ringfold::analysis {

/// Throws Refused where there is none.
std::vector<Index> good_rows_of(const results::Result& result);

steps::RowAverage average_of(const results::Result& result, std::span<const Index> rows);

/// What is left of `rows` once none is an outlier in any of the outputs of one result.
std::vector<Index> without_outliers(std::span<const results::Result> outputs, std::vector<Index> rows);

}  // namespace ringfold::analysis
