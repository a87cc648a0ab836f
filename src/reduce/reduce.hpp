// Images over all frames, and a few numbers for each frame, from one pass through a stack.
#pragma once

#include "base/arguments.hpp"
#include "comm/communicator.hpp"
#include "run/observer.hpp"

namespace ringfold::reduce {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_reduce(comm::Communicator& ranks, const Arguments& arguments, const run::Observer& observer);

}  // namespace ringfold::reduce
