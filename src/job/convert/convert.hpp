// Any source to HDF5 or Zarr, in other chunks and with another codec.
#pragma once

#include "base/arguments.hpp"
#include "job/integrate/observer.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::convert {

std::vector<Option> options();

/// Collective. Returns a summary, on the root.
std::string run_convert(mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer);

}  // namespace ringfold::convert
