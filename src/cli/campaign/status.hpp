// Where each dataset stands. The results on disk are the only record, beside OUTPUT.failed for an error.
#pragma once

#include "cli/campaign/dataset.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::campaign {

using Status = job::JobStatus;
using State = Status::State;

/// Collective. Every rank gets every status. `only_if_done` is as for job_status().
std::vector<Status> survey(job::Team& team, std::span<const Dataset> datasets, job::MatrixCache& cache,
                           bool only_if_done = false);

/// A campaign replaces results unasked, so this refuses any other file at the output's path.
void check_replaceable(const Dataset& dataset);

/// Keeps the error for later surveys; an empty one clears it. Never throws.
void record_error(const Dataset& dataset, const std::string& error);

/// "scan_7: done, 20 frames"
std::string status_line(const Dataset& dataset, const Status& status);
/// "3 datasets: 2 done, 1 failed"
std::string totals(std::span<const Status> statuses);
std::string status_table(std::span<const Dataset> datasets, std::span<const Status> statuses);
std::string status_json(std::span<const Dataset> datasets, std::span<const Status> statuses);

}  // namespace ringfold::campaign
