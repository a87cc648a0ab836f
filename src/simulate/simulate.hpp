// Writes a scene's frames, and its PONI file beside them.
#pragma once

#include "base/arguments.hpp"
#include "comm/communicator.hpp"
#include "run/observer.hpp"

namespace ringfold::simulate {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_simulate(comm::Communicator& ranks, const Arguments& arguments,
                         const run::Observer& observer);

}  // namespace ringfold::simulate
