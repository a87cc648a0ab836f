// Writes a scene's frames, and its PONI file beside them.
#pragma once

#include "base/arguments.hpp"
#include "job/integrate/observer.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::simulate {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_simulate(mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer);

}  // namespace ringfold::simulate
