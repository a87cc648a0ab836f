// Many datasets in one MPI job.
#pragma once

#include "cli/campaign/status.hpp"

namespace ringfold::campaign {

/// Called on the root only.
struct Listener {
  std::function<void(const std::string&)> notice;  ///< Once for each text.
  std::function<void(const std::string&)> line;    ///< Once for each dataset, as it ends.
};

struct Outcome {
  Status status;
  Notices notices;

  void fields(auto& visit) { visit(status, notices); }
};

using RunJob = std::function<job::Report(job::Team&, const job::Integration&, const Observer&)>;

/// Collective: one dataset, with its exports and the record of its error. Throws only when it is interrupted.
Outcome run_dataset(job::Team& team, const Dataset& dataset, const Status& before, const RunJob& run,
                    const Heartbeat& heartbeat);

/// Collective. Does every dataset that needs work, and goes on after one fails. The statuses are right on the
/// root. Throws Interrupted after a signal.
std::vector<Status> run_datasets(job::Team& team, std::span<const Dataset> datasets,
                                 const Listener& listener);

}  // namespace ringfold::campaign
