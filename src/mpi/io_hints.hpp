#pragma once

#include <mpi.h>

namespace ringfold::mpi {

/// Hints under which a collective write that fails does so on every rank. They last as long as the process.
MPI_Info io_hints();

}  // namespace ringfold::mpi
