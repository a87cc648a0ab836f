// `integrate --follow`: the job in rounds while its input grows, and then once more as any job that is
// resumed.
#pragma once

#include "io/frames/growing/growing_stack.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::job {

/// Asked on the root at every poll. True ends the wait, as the idle time-out does.
using GivesWay = std::function<bool(const io::Growth& growth, double idle_seconds)>;

/// Collective, as run_job() is. Throws Interrupted also where frames that were announced do not come.
Report follow_job(Team& team, Integration job, MatrixCache& cache, const Observer& observer,
                  const GivesWay& gives_way = {});

/// Collective. The root calls `look` some times a second until it returns true, while the other ranks sleep.
/// Throws on all ranks what it throws, or Interrupted after a signal.
void wait_on_root(Team& team, const std::function<bool()>& look);

}  // namespace ringfold::job
