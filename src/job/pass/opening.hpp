// No other rank has a time limit while the root opens a job's files, so the root keeps its own.
#pragma once

#include "job/team/team.hpp"

namespace ringfold::job {

/// Ends the job if `step` is stuck on one file for `team.timeout`. Opening many files may take any time.
inline void while_opening(Team& team, const std::vector<std::string>& paths,
                          const std::function<void()>& step) {
  team.within_timeout(paths.empty() ? "opening its files"
                                    : fmt::format("opening {} and the files that go with it", paths.front()),
                      step);
}

}  // namespace ringfold::job
