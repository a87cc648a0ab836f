// A job that runs more than once on one output, without letting go of it: first in rounds, while its input
// grows, and at last as any other. run_job() is one such stage.
#pragma once

#include "job/integrate/prepare.hpp"
#include "job/pass/resumable.hpp"

namespace ringfold::job {

struct Stages {
  /// In place of open_inputs(); may be empty.
  OpenInputs inputs{};
  /// As ResumableJob::next_round. Empty in the last stage.
  std::function<bool(PreparedJob&, std::vector<Range>& rows, const Observer&)> next_round{};

  // What a stage in rounds leaves to the next.
  std::unique_ptr<results::Output> output{};  ///< On the root.
  Report report{};
};

/// Collective. Refuses what is plainly wrong, before the inputs are opened.
void check_start(Team& team, const Integration& job, const Observer& observer);

/// Collective. After the last stage, the report is closed.
void run_stage(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer,
               Stages& stages);

}  // namespace ringfold::job
