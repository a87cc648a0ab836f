// What listing costs the root and a worker, measured on the code that real jobs run.
#pragma once

#include "job/team/team.hpp"
#include "simulation.hpp"

namespace ringfold::scaling {

/// On two ranks. The second answers each task at once, so the time is that of the root.
Outcome time_root_listing(job::Team& team, const Scenario& scenario);

/// Every task opens its file anew, as where the ranks outnumber the tasks in a file.
Outcome time_worker_listing(job::Team& team, const Scenario& scenario);

}  // namespace ringfold::scaling
