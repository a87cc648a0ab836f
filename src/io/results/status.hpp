// How far a run has come, alive or dead. Only reads, and takes no lock.
#pragma once

#include "io/results/lock.hpp"

namespace ringfold::results {

struct RunStatus {
  std::string state;  ///< finished, running, merging, stopped, failed, killed or damaged.
  Index rows = 0;
  Index done = 0;     ///< By their flags: the checksums are left to the merge. Includes the skipped.
  Index skipped = 0;  ///< For a bad frame.
  Index damaged_subfiles = 0;
  JobNote job;              ///< The one that runs or ran last; empty for a finished result.
  bool open_ended = false;  ///< It follows its input, so more rows may come.

  Index left() const { return rows - done; }
  bool is_alive() const { return state == "running" || state == "merging"; }
  double rows_per_second() const {
    return job.updated > job.started ? job.rows / (job.updated - job.started) : 0;
  }
};

/// Throws Refused where the path names no run.
RunStatus run_status(const std::string& path);

}  // namespace ringfold::results
