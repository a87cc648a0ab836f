// What a job did, and where its time went.
#pragma once

#include "base/stopwatch.hpp"
#include "io/results/guard.hpp"
#include "job/team/team.hpp"
#include "ringfold/job.hpp"

namespace ringfold::job {

/// Seconds by name, in the order in which they happen.
using Phases = std::vector<std::pair<std::string, double>>;
double seconds_of(const Phases& phases, const std::string& name);

struct RankReport {
  Location location;
  Index frames = 0;
  Index tasks = 0;
  bool stalled = false;
  Phases phases{};
  Index peak_bytes = 0;
};

/// Whole on the root. Once it is closed, the other ranks have the counts.
struct Report {
  std::string output;
  bool was_finished = false;  ///< There was nothing to do.
  Index frames = 0;           ///< Selected from the input.
  Index frames_done = 0;      ///< In this run.
  Index rows = 0;
  Index rows_skipped = 0;  ///< In the whole result.
  double seconds = 0;
  Index matrix_bytes = 0;
  Index tasks_reissued = 0;
  Phases phases;        ///< setup, integrate, merge and any wait for frames, which add up to the whole.
  Phases setup_phases;  ///< The parts of the first.
  Phases merge_phases;  ///< Of the last: copy, which the ranks share, and finish, which is the root's.
  std::vector<RankReport> ranks;
  std::string text;  ///< What to tell a person, where the command has words of its own.
  Stopwatch phase_watch;

  /// A phase, and the ranks' work, add up where a job has several rounds.
  void end_phase(const std::string& name);
  void add_ranks(std::span<const RankReport> work);
  /// Set-up apart.
  double frames_per_second() const;
  ExitCode exit_code() const { return rows_skipped > 0 ? ExitCode::skipped_frames : ExitCode::done; }
};

/// For the root, before the work. `result` is where the job's main output goes.
void check_report_path(const std::string& report, results::Destination result);

/// Collective. Ends the phases, and writes the report as JSON unless `path` is empty.
void close_report(Team& team, Report& report, const std::string& path);

}  // namespace ringfold::job
