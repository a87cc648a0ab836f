// The body of a command that runs on every rank, counts frames and ends with one line.
#pragma once

#include <iostream>

#include "app/command.hpp"
#include "app/messages.hpp"
#include "comm/session.hpp"
#include "run/console.hpp"

namespace ringfold::app {

using StackJob = std::string (*)(comm::Communicator&, const Arguments&, const run::Observer&);

inline std::function<ExitCode(const Arguments&)> with_progress(StackJob job) {
  return [job](const Arguments& arguments) {
    print_line(
        job(comm::world(), arguments, run::console_observer(std::cerr, run::stderr_is_terminal(), "frames")));
    return ExitCode::done;
  };
}

}  // namespace ringfold::app
