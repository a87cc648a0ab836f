#pragma once

namespace ringfold::cli {

/// SIGUSR1, SIGTERM and SIGINT ask the job to stop; only a rank that `speaks` says why it ends. A crash
/// within the HDF5 library names the file that caused it.
void install_signal_handlers(bool speaks);

}  // namespace ringfold::cli
