#include "job/simulate/simulate.hpp"

#include "cli/command.hpp"
#include "cli/stack_command.hpp"

namespace ringfold::cli {

Command simulate_command() {
  return {"simulate",
          "Write a made-up stack and its geometry, to try things on",
          "",
          simulate::options(),
          {"ringfold simulate --scene powder --frames 100 -o stack.h5",
           "mpirun -n 8 ringfold simulate --scene tutorial --frames 4096 --seed 1 -o tutorial.h5"},
          with_progress(simulate::run_simulate)};
}

}  // namespace ringfold::cli
