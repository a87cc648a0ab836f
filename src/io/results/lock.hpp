// One job at a time for an output. The lock file also tells `status` how that job is doing.
#pragma once

#include "base/file.hpp"

namespace ringfold::results {

/// The last word from the job that holds the lock, or that held it last.
struct JobNote {
  std::string
      state;  ///< running, merging, stopped or failed. A job that was killed has had no time to say so.
  std::string host;
  Index process = 0;
  double started = 0;  ///< Seconds since 1970.
  double updated = 0;
  Index rows = 0;  ///< Done by this job, not by earlier ones.
  bool has_system_lock = true;
  std::string error;
};

/// Takes what it understands: the note is advice, and may be torn.
JobNote parse_job_note(std::string_view text);

struct LockState {
  JobNote note;
  bool held = false;
};
LockState read_lock(const std::string& output);

/// Throws Refused while a job holds the lock.
void expect_unlocked(const std::string& output);

class OutputLock {
 public:
  /// Makes the output's folder of parts. Throws Refused while another job holds the lock.
  explicit OutputLock(const std::string& output);
  OutputLock(OutputLock&&) = delete;
  /// Removes the lock file, and then the folder if it is empty, unless a run is left unfinished.
  ~OutputLock();

  /// The first of these replaces the last job's note. They never throw: a note is not worth a failure.
  void note_progress(std::optional<Index> rows = {}) noexcept;
  void note_state(const std::string& state, const std::string& error = {}) noexcept;

 private:
  bool try_once();
  void write_note() noexcept;

  std::string folder_;
  File file_;
  JobNote note_;
};

std::string host_name();
double seconds_since_1970();

}  // namespace ringfold::results
