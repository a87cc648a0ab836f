#include "io/results/takeover.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/failure.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "io/results/folder.hpp"
#include "io/results/lock.hpp"

namespace ringfold::results {
namespace {

/// A note that looks stale is watched this long too, since the clocks of two hosts may differ.
constexpr double glance_seconds = 3 * note_interval_seconds;

struct Suspect {
  std::string output;
  std::string folder;
  JobNote note{};
  double seconds = 0;  ///< Of silence, which prove it dead.
  bool is_relaunched = false;
};

/// The processes of one launch share their step. Two steps of a job may run side by side, but a job that was
/// requeued has left nothing running.
bool is_other_launch(const JobNote& theirs, const JobNote& ours) {
  if (ours.slurm_job.empty() || theirs.slurm_job != ours.slurm_job) return false;
  if (theirs.slurm_restarts != ours.slurm_restarts) return theirs.slurm_restarts < ours.slurm_restarts;
  return theirs.slurm_step != ours.slurm_step || (ours.slurm_step.empty() && theirs.host != ours.host);
}

/// Fills in the rest. False where watching would tell nothing new, or take too long.
bool needs_watching(Suspect& suspect, bool waits) {
  const LockState lock = read_lock_in(suspect.folder);
  const JobNote ours = own_note();
  const JobNote& theirs = suspect.note = lock.note;
  if (!theirs.is_active() || (theirs.host == ours.host && !lock.held)) return false;
  suspect.is_relaunched = is_other_launch(theirs, ours);
  if (suspect.is_relaunched) {
    suspect.seconds = theirs.slurm_restarts < ours.slurm_restarts ? 0 : glance_seconds;
    return true;
  }
  const double left = stale_note_seconds - theirs.age_seconds();
  suspect.seconds = left > glance_seconds ? std::min(left, stale_note_seconds) : glance_seconds;
  return theirs.host != ours.host && (waits || left <= glance_seconds);
}

void announce_wait(std::span<const Suspect> suspects, const Observer& observer) {
  const auto longest = std::max_element(suspects.begin(), suspects.end(),
                                        [](const auto& a, const auto& b) { return a.seconds < b.seconds; });
  if (longest == suspects.end() || longest->seconds <= glance_seconds) return;
  observer.notice(fmt::format(
      "{} is locked by process {} on {}; waiting up to {} to see whether that job is alive", longest->output,
      longest->note.process, longest->note.host, duration_text(std::ceil(longest->seconds))));
}

/// Returns those that are alive.
std::vector<Suspect> watch_notes(std::vector<Suspect> suspects, const Observer& observer) {
  announce_wait(suspects, observer);
  std::vector<Suspect> alive;
  const Stopwatch watch;
  const auto is_settled = [&](const Suspect& suspect) {
    const LockState lock = read_lock_in(suspect.folder);
    if (!lock.note.is_active()) return true;
    if (lock.note.updated != suspect.note.updated) {
      alive.push_back({suspect.output, suspect.folder, lock.note});
      return true;
    }
    if (watch.seconds() < suspect.seconds) return false;
    // A system lock that outlasts the notes belongs to a suspended job. But the server also keeps that of a
    // lost node for a while, and a relaunch need not wait for it.
    if (lock.held && (suspect.is_relaunched || !lock.held_by_system))
      attempt([&] { remove_file(lock_path(suspect.folder)); });
    return true;
  };
  while (std::erase_if(suspects, is_settled), !suspects.empty()) {
    observer.progress({.done = 0, .total = 1, .seconds = 0});  // The caller's chance to stop.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  return alive;
}

}  // namespace

void clear_dead_lock(const std::string& output, bool waits, const Observer& observer) {
  clear_dead_lock_in(folder_of(output), output, waits, observer);
}

void clear_dead_lock_in(const std::string& folder, const std::string& output, bool waits,
                        const Observer& observer) {
  Suspect suspect{output, folder};
  if (!needs_watching(suspect, waits)) return;
  const std::vector<Suspect> alive = watch_notes({suspect}, observer);
  if (!alive.empty()) refuse_as_locked(output, alive.front().note);
}

void clear_dead_locks(std::span<const std::string> outputs, const Observer& observer) {
  std::vector<Suspect> suspects;
  for (const std::string& output : outputs) {
    // A lock that cannot be read is the error of its own job.
    attempt([&] {
      Suspect suspect{output, folder_of(output)};
      if (needs_watching(suspect, /*waits=*/true)) suspects.push_back(std::move(suspect));
    });
  }
  watch_notes(std::move(suspects), observer);
}

}  // namespace ringfold::results
