// Any source to HDF5 or Zarr, in other chunks and with another codec.
#pragma once

#include "base/arguments.hpp"
#include "comm/communicator.hpp"
#include "run/observer.hpp"

namespace ringfold::convert {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_convert(comm::Communicator& ranks, const Arguments& arguments, const run::Observer& observer);

}  // namespace ringfold::convert
