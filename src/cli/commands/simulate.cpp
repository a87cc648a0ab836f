#include "job/simulate/simulate.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"
#include "job/simulate/scene.hpp"

namespace ringfold::cli {

Command simulate_command() {
  const auto job = std::make_shared<simulate::Simulation>();
  const Options options{
      {"scene", simulate::scene_names,
       "Eiger 4M uint32: tutorial (smooth), powder (sharp rings; the default), sparse (the powder at 0.002 "
       "of the counts). Eiger 4M uint16: lit (0.5% of the pixels count). 256 x 256 uint16: small. Small "
       "experiments with a known truth: heating, strain, phantom (XRD-CT), saxs and its buffer.",
       store(job->scene)},
      {"frames", "N",
       "How many frames; a square number for strain and phantom. Default: 100; strain 1024, phantom 2304, "
       "saxs and buffer 20.",
       [job](const Value& value) { job->frames = value.integer(1, limits::frames); }},
      {"seed", "N", "The same seed gives the same frames, on any number of ranks. Default: 0.",
       [job](const Value& value) { job->seed = value.integer(); }}};
  return {"simulate",
          "Write a made-up stack and its geometry, to try things on",
          "",
          options + storage_options(job->storage, job->output),
          {"ringfold simulate --scene powder --frames 100 -o stack.h5",
           "mpirun -n 8 ringfold simulate --scene tutorial --frames 4096 --seed 1 -o tutorial.h5"},
          [job](job::Team& team, const Arguments& arguments) {
            if (!arguments.operands.empty())
              throw Refused("simulate reads no input, yet was given {}; name the output with -o",
                            in_quotes(arguments.operands[0]));
            keep_freed_memory();
            return conclude(team, simulate::run_simulate(team, *job, console_observer()));
          }};
}

}  // namespace ringfold::cli
