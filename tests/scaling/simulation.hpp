// A discrete-event model of the task farm, around the scheduling policy that real jobs use.
#pragma once

#include "job/farm/policy.hpp"

namespace ringfold::scaling {

struct Scenario {
  int ranks = 1;
  Index items = 0;
  Index batch = 16;
  Index max_task = job::Work{}.max_task;
  bool reissue = true;

  double item_seconds = 0;  ///< On a rank of normal speed.
  double jitter = 0;        ///< Each batch takes up to this fraction more or less.
  int slow_ranks = 0;
  double slowdown = 1;

  Index frame_pixels = 1;
  double item_bytes = 0;  ///< Read and written.
  double bandwidth = 0;   ///< Of the file system that all ranks share, in bytes a second; 0 is unlimited.

  double list_seconds = 0;   ///< The root's, for each item.
  double serve_seconds = 0;  ///< The root's, for each task.
  double latency_seconds = 0;
  double look_up_task_seconds = 0;  ///< A worker's, to open an index and look up a task's chunks.
  double look_up_item_seconds = 0;

  job::Work work() const;
  /// The slow ranks are spread evenly, and the root is not among them.
  double slowdown_of(int rank) const;
  /// If every rank, the root too, computed from the first moment to the last.
  double ideal_seconds() const;
};

struct Outcome {
  double seconds = 0;  ///< Until every rank has answered the order to stop.
  Index tasks = 0;
  Index reissued = 0;
};

Outcome simulate(const Scenario& scenario);

}  // namespace ringfold::scaling
