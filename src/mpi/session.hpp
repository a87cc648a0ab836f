// The life of a process as one rank of a job.
#pragma once

#include "job/team/team.hpp"

namespace ringfold::mpi {

/// Joins the job, pins the rank, runs `body` and leaves; the result is main's. Whichever ranks throw,
/// `print_error` is called once in the job and all ranks end with one code. Initialise HDF5 before this.
///
/// A process without others that our MPI can join is a job of one rank, and starts MPI only for MPI-IO.
int run_program(const std::function<ExitCode(job::Team&)>& body, void (*print_error)(const std::string&));

/// False where this process would be a rank other than 0. These two do not start MPI.
bool is_first_rank();
std::string library_version();

}  // namespace ringfold::mpi
