// What a job writes into its lock file: who it is, and how it is doing.
#pragma once

#include "base/file.hpp"

namespace ringfold::results {

/// How often a job renews its note.
inline constexpr double note_interval_seconds = 1;
/// A job on another host counts as dead after this long without a note.
inline constexpr double stale_note_seconds = 120;

/// The last word from the job that holds the lock, or that held it last.
struct JobNote {
  /// running, merging, stopped or failed. A job that was killed has had no time to say so.
  std::string state;
  std::string host;
  Index process = 0;
  double started = 0;  ///< Seconds since 1970, by the clock of that host.
  double updated = 0;
  Index rows = 0;  ///< Done by this job, not by earlier ones.
  bool has_system_lock = true;
  std::string slurm_job;  ///< With the name of its cluster. Empty outside SLURM.
  Index slurm_restarts = 0;
  std::string slurm_step;
  std::string error;

  bool is_active() const { return state == "running" || state == "merging"; }
  bool is_by_same_process(const JobNote& other) const {
    return host == other.host && process == other.process && started == other.started;
  }
  double age_seconds() const;
};

/// This process, starting now.
JobNote own_note();

/// Takes what it understands, since a note may be torn.
JobNote parse_job_note(std::string_view text);
JobNote read_note(const File& file);
void write_note(File& file, const JobNote& note);

std::string host_name();
double seconds_since_1970();

}  // namespace ringfold::results
