// The life of a process as one rank of a job.
#pragma once

#include <functional>
#include <future>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::mpi {

/// Joins the job, pins the rank, runs `body` and leaves; the result is main's. Whichever ranks throw,
/// `print_error` is called once in the job and all ranks end with one code. Initialise HDF5 before this.
///
/// A process that no launcher started is a job of one rank, and starts MPI only if it needs MPI-IO.
int run_program(const std::function<ExitCode()>& body, void (*print_error)(const std::string&));

/// All ranks of the job. Outside run_program, this process alone.
Communicator& world();

/// Ends the whole job now. For when ranks can no longer agree on anything.
[[noreturn]] void abort_job(const std::string& message);

/// Ends the process, and so the job, unless it is destroyed in time. For calls that block until all
/// ranks have made them, where a stalled rank would otherwise hold all the rest for ever.
class Deadline {
 public:
  /// Allows `ranks.patience()`. `activity` completes "a rank has stalled while ...".
  Deadline(const Communicator& ranks, const std::string& activity);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

 private:
  std::promise<void> met_;
  std::thread watcher_;
};

/// The MPI library's name and version. Works outside run_program.
std::string mpi_version();

}  // namespace ringfold::mpi
