// `ringfold bench`: what limits one job on one machine.
#pragma once

#include "job/integrate/job.hpp"

namespace ringfold::bench {

/// Seconds for one frame in each stage, on one rank with nothing else running.
struct StageCosts {
  double list = 0;
  double read_stored = 0;  ///< After the system was asked to drop the files from its cache.
  double read = 0;
  double decode = 0;
  double integrate = 0;
  double write = 0;  ///< With the merge.
};

/// A whole run: all the stages together, set-up apart.
struct Trial {
  int ranks = 1;
  std::string route;
  Index frames = 0;
  double frames_per_second = 0;
  double writing_seconds = 0;  ///< For one frame on the root, with the merge.
};

struct Bench {
  int ranks = 1;
  Index frames = 0;  ///< Of the whole job.
  double setup_seconds = 0;
  StageCosts costs;
  std::vector<Trial> by_ranks;  ///< From one rank to all.
  std::vector<Trial> by_route;  ///< On all ranks.
  Trial from_storage;           ///< On all ranks. The other trials find the frames in the page cache.
};

/// Only the root's counts.
struct Request {
  job::Integration job;
  double seconds = 1;  ///< For each stage alone; a whole run gets twice that.
  std::string scratch = ".";
  std::vector<std::string> outputs;  ///< That the caller will write.
};

/// Collective; the result is on the root. Whatever it writes in the scratch folder, it removes.
Bench run_bench(job::Team& team, const Request& request, const Observer& observer);

/// Tables, and what to change.
std::string bench_text(const Bench& bench);
std::string bench_json(const Bench& bench);

}  // namespace ringfold::bench
