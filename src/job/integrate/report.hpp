// What a job did, and where its time went.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "mpi/placement.hpp"

namespace ringfold::job {

/// Seconds by name, in the order in which they happen.
using Phases = std::vector<std::pair<std::string, double>>;

struct RankReport {
  mpi::Location location;
  Index frames = 0;
  Index tasks = 0;
  bool stalled = false;
  Phases phases;
  Index peak_bytes = 0;
};

struct Report {
  enum class Outcome { written, already_finished, dry_run };

  Outcome outcome = Outcome::written;
  std::string output;
  Index frames = 0;             ///< Selected from the input.
  Index frames_integrated = 0;  ///< In this run.
  Index frames_skipped = 0;     ///< In the whole result. Where frames are summed, a spoilt row counts once.
  Index rows = 0;
  double seconds = 0;
  std::string simd;
  Index matrix_bytes = 0;
  Index tasks_reissued = 0;
  Phases phases;        ///< setup, integrate and merge, which add up to the whole.
  Phases setup_phases;  ///< The parts of the first.
  Phases merge_phases;  ///< Of the last: copy, which the ranks share, and finish, which is the root's.
  std::vector<RankReport> ranks;
  std::vector<std::string> plan;  ///< For a dry run: what would be done, line by line.

  /// Set-up apart.
  double frames_per_second() const;
  ExitCode exit_code() const { return frames_skipped > 0 ? ExitCode::skipped_frames : ExitCode::done; }
};

/// The text of --report.
std::string report_json(const Report& report);

/// A few lines for a person.
std::string summary(const Report& report);

}  // namespace ringfold::job
