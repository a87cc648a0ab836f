#include "mpi/io_hints.hpp"

#include <cstdlib>

#include "mpi/runtime.hpp"

namespace ringfold::mpi {

MPI_Info io_hints() {
  static MPI_Info hints = [] {
    // Open MPI's own I/O layer loses write errors, so prefer ROMIO. These are read when a file is first
    // opened.
    setenv("OMPI_MCA_io_romio321_priority", "100", 0);
    setenv("OMPI_MCA_io_romio341_priority", "100", 0);
    runtime::start();
    MPI_Info made = MPI_INFO_NULL;
    MPI_Info_create(&made);
    // Left to choose, ROMIO lets ranks write on their own, and then tells only the one that failed.
    MPI_Info_set(made, "romio_cb_write", "enable");
    return made;
  }();
  return hints;
}

}  // namespace ringfold::mpi
