// The body of a command that runs on every rank, counts frames and ends with one line.
#pragma once

#include <iostream>

#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "job/integrate/console.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {

using StackJob = std::string (*)(mpi::Communicator&, const Arguments&, const job::Observer&);

inline std::function<ExitCode(const Arguments&)> with_progress(StackJob job) {
  return [job](const Arguments& arguments) {
    print_line(
        job(mpi::world(), arguments, job::console_observer(std::cerr, job::stderr_is_terminal(), "frames")));
    return ExitCode::done;
  };
}

}  // namespace ringfold::cli
