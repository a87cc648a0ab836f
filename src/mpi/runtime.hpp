// The process's use of the MPI library. Private to this layer.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace ringfold::mpi::runtime {

/// Starts MPI unless it is running.
void start();
bool running();

/// Set once any rank has been abandoned: calls that need every rank would then hang.
extern bool ranks_abandoned;

/// The host of each rank of MPI_COMM_WORLD. The other ranks know only the root's.
extern std::vector<std::string> hosts;

/// Sleeps until the request is complete.
void wait(MPI_Request& request);

/// A length as MPI wants it.
int count_of(std::size_t bytes);

}  // namespace ringfold::mpi::runtime
