// How datasets are shared out among ranks and among jobs. Work is counted in pixels.
#pragma once

#include "base/types.hpp"

namespace ringfold::campaign {

/// How many of the largest datasets all ranks should do together, one after the other, so that the whole ends
/// soonest. Each of the rest goes to one rank. `work` is sorted, largest first.
Index count_shared(std::span<const double> work, int ranks);

/// The indices of `work` in at most `jobs` groups of about equal work, each ascending and none empty.
std::vector<std::vector<Index>> split_evenly(std::span<const double> work, Index jobs);

}  // namespace ringfold::campaign
