// Writes a scene's frames, and its PONI file beside them.
#pragma once

#include "job/convert/stack_file.hpp"
#include "job/pass/report.hpp"

namespace ringfold::simulate {

struct Simulation {
  std::string scene = "powder";
  std::optional<Index> frames;
  Index seed = 0;
  convert::Storage storage;
  Output output;
};

/// Collective; every rank has the same `simulation`.
job::Report run_simulate(job::Team& team, const Simulation& simulation, const Observer& observer);

}  // namespace ringfold::simulate
