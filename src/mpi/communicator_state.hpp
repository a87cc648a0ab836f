// Private to this layer.
#pragma once

#include "mpi/communicator.hpp"

namespace ringfold::mpi {

struct Communicator::State {
  MPI_Comm handle = MPI_COMM_NULL;  ///< Null for a rank alone.
  int rank = 0;
  int size = 1;
  double patience = default_patience;
  Index mailboxes_opened = 0;
};

}  // namespace ringfold::mpi
