// What a SLURM job does about a crash, a lost node or its time limit.
#pragma once

#include <string>

namespace ringfold::campaign {

/// The source of the bash function `relaunch`. A campaign's scripts hold it, and the templates in slurm/ get
/// it from `ringfold --reference slurm`.
std::string relaunch_function();

}  // namespace ringfold::campaign
