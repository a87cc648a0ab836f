// SIGUSR1, SIGTERM and SIGINT. Whatever we write survives a kill, so they end the process at once with
// ExitCode::interrupted, unless there is work to flush and someone has promised to look for them.
#pragma once

namespace ringfold::mpi {

/// While one exists, a signal only sets stop_requested(). They nest.
class DeferStop {
 public:
  DeferStop();
  DeferStop(const DeferStop&) = delete;
  DeferStop& operator=(const DeferStop&) = delete;
  ~DeferStop();
};

/// Whether this rank has had a signal. Once true, it stays true.
bool stop_requested();

/// Throws Interrupted if stop_requested().
void throw_if_stop_requested();

/// Called by run_program. Only a rank that `speaks` says why it ends.
void install_signal_handlers(bool speaks);

}  // namespace ringfold::mpi
