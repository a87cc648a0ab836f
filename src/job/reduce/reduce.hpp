// Images over all frames, and a few numbers for each frame, from one pass through a stack.
#pragma once

#include "base/arguments.hpp"
#include "job/integrate/observer.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::reduce {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_reduce(mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer);

}  // namespace ringfold::reduce
