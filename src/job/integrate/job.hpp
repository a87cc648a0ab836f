// `integrate` on any team.
#pragma once

#include "io/config/config.hpp"
#include "job/integrate/matrix.hpp"
#include "job/pass/report.hpp"

namespace ringfold::job {

/// A job, with what only a command line knows of it.
struct Integration : Job {
  bool dry_run = false;                    ///< The report's text is then the plan, and nothing is written.
  std::string command{};                   ///< Recorded in the result.
  std::vector<std::string> setup_files{};  ///< Those that the setup was read from.
  config::Following following{};           ///< For follow_job().
};

/// For jobs that repeat a setup. Those of several ranks that share a cache must run on the same ranks.
struct MatrixCache {
  /// The root's last setup, with what it was made from: reading a mask again costs more than a short scan.
  std::shared_ptr<const config::ResolvedSetup> resolved;
  Setup given;
  Bytes sources;
  std::uint64_t key = 0;  ///< Equal keys, equal matrices.
  Index plan_bytes = 0;

  std::shared_ptr<Matrix> built_together;
  std::shared_ptr<Matrix> built_alone;
};

/// Collective; only the root's `job` counts. An error is thrown on every rank, and leaves the team and the
/// cache usable.
Report run_job(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer);

struct JobStatus {
  enum class State { done, running, partial, changed, missing, failed };

  State state = State::missing;
  Index frames = 0;  ///< 0 where the input cannot be opened.
  Index frames_done = 0;
  Index frames_skipped = 0;
  Index pixels = 0;  ///< Of one frame.
  std::uint64_t matrix_key = 0;
  std::string detail{};  ///< The last error, or what has changed.

  bool needs_work() const { return state != State::done && state != State::running; }
  double work() const { return static_cast<double>(frames - frames_done) * static_cast<double>(pixels); }
  void fields(auto& visit) { visit(state, frames, frames_done, frames_skipped, pixels, matrix_key, detail); }
};

/// How the job's output stands. Not collective, and builds no matrix. Throws what the job would refuse. Where
/// the input files are not as they were, it reads their frames: with `only_if_done`, only if no work may be
/// left.
JobStatus job_status(Team& team, const Integration& job, MatrixCache& cache, bool only_if_done,
                     const Observer& observer);

}  // namespace ringfold::job
