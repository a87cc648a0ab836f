#pragma once

#include "job/integrate/setup.hpp"

namespace ringfold::job {

/// What --dry-run prints, line by line. For the root, with the matrix built.
std::vector<std::string> plan_text(const Job& job, int ranks);

}  // namespace ringfold::job
