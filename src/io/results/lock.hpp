// One job at a time for an output. The system's lock keeps apart the jobs of one host. Between hosts it often
// does not hold, so there the note in the lock file counts too, which also tells `status` how the job is
// doing.
#pragma once

#include <memory>

#include "io/results/job_note.hpp"

namespace ringfold::results {

struct LockState {
  JobNote note;
  bool held = false;
  bool held_by_system = false;
};
LockState read_lock(const std::string& output);
LockState read_lock_in(const std::string& folder);

/// Throws Refused while a job holds the lock.
void expect_unlocked(const std::string& output);
[[noreturn]] void refuse_as_locked(const std::string& output, const JobNote& holder);

/// A thread renews the note for as long as this lives.
class OutputLock {
 public:
  /// Makes the folder, by default the output's folder of parts. Throws Refused while another job holds the
  /// lock.
  explicit OutputLock(const std::string& output);
  OutputLock(const std::string& output, const std::string& folder);
  OutputLock(OutputLock&&) = delete;
  /// Removes the lock file, and then the folder if it is empty, unless a run is left unfinished.
  ~OutputLock();

  /// They never throw: a note is not worth a failure. Without a note_state(), the last job's note is put back
  /// at the end.
  void note_progress(std::optional<Index> rows = {}) noexcept;
  void note_state(const std::string& state, const std::string& error = {}) noexcept;

  /// False once another job has taken this one for dead, and its place. Cheap enough for every batch.
  bool is_held() const noexcept;
  void expect_held() const;

 private:
  class Holder;
  std::unique_ptr<Holder> holder_;
};

}  // namespace ringfold::results
