// Images over all frames, and a few numbers for each frame, from one pass through a stack.
#pragma once

#include "job/pass/report.hpp"
#include "job/reduce/request.hpp"

namespace ringfold::reduce {

struct Reduction {
  Input input;
  Operations operations;
  Corrections corrections;  ///< Only its masks count.
  bool detector_mask = true;
  ValidPixels valid;
  Output output;
};

/// Collective; every rank has the same `reduction`.
job::Report run_reduce(job::Team& team, const Reduction& reduction, const Observer& observer);

}  // namespace ringfold::reduce
