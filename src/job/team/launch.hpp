// What started this process, as far as its environment tells. No MPI is asked.
#pragma once

#include "base/types.hpp"

namespace ringfold::job {

struct Launch {
  /// Hydra is the mpiexec of MPICH and of Intel MPI.
  enum class By { nobody, open_mpi, hydra, srun, another };

  By by = By::nobody;
  Index rank = 0;
  Index count = 1;  ///< 0 where the launcher does not say.

  /// "srun started 4 processes"
  std::string text() const;
};

/// The shell of a batch script or of `srun --pty` is no launcher.
const Launch& launch();

/// The value of srun's --mpi that suits the MPI of this build.
std::string srun_plugin();

/// Empty unless the launcher started more processes than the `ranks` that `mpi` has joined. Then it gives
/// both counts and the remedy.
std::string launch_mismatch(int ranks, const std::string& mpi);

}  // namespace ringfold::job
