// `analyze`: the steps on the rows of a finished result, or on their mean.
#pragma once

#include "job/analysis/derived.hpp"

namespace ringfold::analysis {

struct Reanalysis : Derivation {
  bool average = false;
  bool reject_outliers = false;
};

/// Collective; every rank has the same `job`.
job::Report run_analyze(job::Team& team, const Reanalysis& job, const Observer& observer);

}  // namespace ringfold::analysis
