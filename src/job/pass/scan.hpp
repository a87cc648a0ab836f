// The one rule for the scan around a job's rows: its shape, its direction, and its motors and counters.
#pragma once

#include "io/results/description.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

struct ScanOfRows {
  results::Scan scan;
  std::vector<results::Series> series;  ///< With a value for each row.
  NamedTexts identity;
  bool is_loose = false;  ///< The shape is the input's Metadata::loose_shape.
};

/// Throws Refused.
ScanOfRows find_scan(const Inputs& inputs, const Input& input, Notices& notices);

/// Adds up the values of each row's frames, given by their places in the selection.
std::vector<double> row_sums(const Inputs& inputs, const std::function<double(Index place)>& value_at);

}  // namespace ringfold::job
