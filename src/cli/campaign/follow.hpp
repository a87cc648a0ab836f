// `campaign run --follow`: each dataset is followed as it appears.
#pragma once

#include "cli/campaign/new_datasets.hpp"
#include "cli/campaign/runner.hpp"

namespace ringfold::campaign {

/// Collective; only the root's `datasets` and `idle_timeout` count. Returns, on the root, the status of every
/// dataset that was seen, when nothing has come for so many seconds. Throws Interrupted after a signal.
std::vector<Status> follow_datasets(job::Team& team, NewDatasets& datasets,
                                    std::optional<double> idle_timeout, const Listener& listener);

}  // namespace ringfold::campaign
