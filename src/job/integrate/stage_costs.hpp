// Each stage of the pipeline timed alone, for the benchmark.
#pragma once

#include "job/integrate/bench.hpp"
#include "job/integrate/setup.hpp"

namespace ringfold::job {

/// For the root, with the matrix built. Gives each stage about `seconds`, and leaves `write` out.
StageCosts measure_stages(Job& job, double seconds);

/// Writes and merges a result of made-up rows. Returns the seconds for one frame.
double measure_writing(const Job& job);

/// The files that hold the job's first `frames` frames.
std::vector<std::string> files_of_first(const Inputs& inputs, Index frames);

/// Asks the system to drop these files from this node's page cache.
void evict(const std::vector<std::string>& files);

}  // namespace ringfold::job
