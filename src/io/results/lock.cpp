#include "io/results/lock.hpp"

#include <fcntl.h>
#include <signal.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/results/folder.hpp"

namespace ringfold::results {
namespace {

/// Long enough for a job on another host to read a note and write its own.
constexpr std::chrono::milliseconds crossing_time{150};

/// What the note says of a job whose system lock cannot be seen.
bool seems_alive(const JobNote& note) {
  if (!note.is_active()) return false;
  if (note.host != host_name()) return note.age_seconds() < stale_note_seconds;
  if (note.has_system_lock) return false;
  return note.process > 0 && (::kill(static_cast<pid_t>(note.process), 0) == 0 || errno == EPERM);
}

/// A job that was killed a moment ago may not have let go yet.
template <class Attempt>
void insist(const std::string& output, const std::string& folder, Attempt attempt) {
  for (int tries = 0; tries < 25; ++tries) {
    if (attempt()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  refuse_as_locked(output, read_lock_in(folder).note);
}

/// Not open unless this call made the file, which is so for one caller only, on whichever host.
File create_if_absent(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return descriptor < 0 ? File() : File::adopt(descriptor, path);
}

}  // namespace

LockState read_lock(const std::string& output) { return read_lock_in(folder_of(output)); }

LockState read_lock_in(const std::string& folder) {
  try {
    const File file(lock_path(folder));
    const JobNote note = read_note(file);
    const bool by_system = file.locked_by_another();
    return {.note = note, .held = by_system || seems_alive(note), .held_by_system = by_system};
  } catch (const IoError& error) {
    if (error.code() == ENOENT || error.code() == ENOTDIR || error.code() == ESTALE) return {};
    throw;
  }
}

void expect_unlocked(const std::string& output) {
  insist(output, folder_of(output), [&] { return !read_lock(output).held; });
}

void refuse_as_locked(const std::string& output, const JobNote& holder) {
  const double silence = holder.age_seconds();
  const bool may_be_dead =
      holder.host != host_name() && silence > 3 * note_interval_seconds && silence < stale_note_seconds;
  throw Refused(
      "{} is locked: another job is writing it{}; wait for that job, stop it, or choose another output{}",
      output, holder.host.empty() ? "" : fmt::format(" (process {} on {})", holder.process, holder.host),
      may_be_dead ? fmt::format(". If that job is dead, its lock ends in {}",
                                duration_text(stale_note_seconds - silence))
                  : "");
}

class OutputLock::Holder {
 public:
  Holder(std::string output, std::string folder) : output_(std::move(output)), folder_(std::move(folder)) {
    try {
      insist(output_, folder_, [&] { return try_once(); });
    } catch (const IoError& error) {
      if (error.code() != EACCES && error.code() != EROFS && error.code() != ENAMETOOLONG) throw;
      throw Refused("{}; choose an output that you can write", error.what());
    }
    renewer_ = std::thread([this, over = over_.get_future()] {
      const std::chrono::duration<double> interval(note_interval_seconds);
      while (over.wait_for(interval) == std::future_status::timeout) renew();
    });
  }
  Holder(Holder&&) = delete;

  ~Holder() {
    over_.set_value();
    renewer_.join();
    // What an error leaves over is harmless, and the next job clears it.
    attempt([&] {
      if (note_.is_active()) note_.state = "stopped";
      stamp();
      look(has_spoken_ ? &note_ : &replaced_);
      if (lost_ || !unfinished_run(folder_).empty()) return;
      remove_file(lock_path(folder_));
      file_.close();  // On NFS, a file that is still open keeps its folder from being removed.
      remove_directory(folder_);
    });
  }

  std::atomic<Index> rows = 0;

  void set_state(const std::string& state, const std::string& error) {
    const std::lock_guard guard(mutex_);
    has_spoken_ = true;
    if (note_.state == state && note_.error == error) return;
    note_.state = state;
    note_.error = error;
    stamp();
    look(&note_);
  }

  bool is_held() {
    // A process that was held up may get here before its thread has looked again.
    if (seconds_since_1970() - looked_ > 2 * note_interval_seconds) renew();
    return !lost_;
  }

  const std::string& output() const { return output_; }

 private:
  bool try_once() {
    const std::string path = lock_path(folder_);
    make_directory(folder_);
    File file = create_if_absent(path);
    const bool is_new = file.is_open();
    try {
      if (!is_new) file = File(path, File::Mode::open_or_create);
      const File::Lock lock = file.try_lock();
      if (lock == File::Lock::busy) return false;
      note_.has_system_lock = lock == File::Lock::taken;
      // Whoever has just made the file is about to write the first note.
      if (!is_new && read_note(file).state.empty()) std::this_thread::sleep_for(crossing_time);
      const File named(path);
      replaced_ = read_note(named);
      // The last holder may have removed the file between our opening and our locking it.
      if (seems_alive(replaced_) || !named.status().same_file(file.status())) return false;
    } catch (const IoError& error) {
      // A job that has just ended took the folder away.
      if (error.code() == ENOENT || error.code() == ESTALE) return false;
      throw;
    }
    lost_ = false;
    renew();
    if (!is_new) {
      // Of two hosts that have both found the last job dead, the one that wrote last goes on.
      std::this_thread::sleep_for(crossing_time);
      look(nullptr);
    }
    if (!lost_) file_ = std::move(file);
    return !lost_;
  }

  void stamp() {
    note_.rows = rows;
    note_.updated = seconds_since_1970();
  }

  void renew() {
    const std::lock_guard guard(mutex_);
    stamp();
    look(&note_);
  }

  /// Finds out whether the lock is still ours, and if so writes `next`. The file is opened anew each time,
  /// because only opening and closing make a network file system exchange its contents with other hosts.
  void look(const JobNote* next) {
    if (lost_) return;
    try {
      File file(lock_path(folder_), File::Mode::update);
      const JobNote found = read_note(file);
      // The last job's note is still there if ours could not be written.
      lost_ = !found.host.empty() && !found.is_by_same_process(note_) && !found.is_by_same_process(replaced_);
      if (!lost_ && next != nullptr) write_note(file, *next);
      file.close();
    } catch (const IoError& error) {
      // After any other error, `status` shows an older note.
      if (error.code() == ENOENT) lost_ = true;
    }
    looked_ = seconds_since_1970();
  }

  std::string output_;
  std::string folder_;
  File file_;  ///< Holds the system's lock.
  JobNote replaced_;
  std::atomic<bool> lost_ = false;
  std::atomic<double> looked_ = 0;
  std::promise<void> over_;
  std::thread renewer_;

  std::mutex mutex_;  ///< For these two, and for the lock file.
  JobNote note_ = own_note();
  bool has_spoken_ = false;
};

OutputLock::OutputLock(const std::string& output) : OutputLock(output, folder_of(output)) {}
OutputLock::OutputLock(const std::string& output, const std::string& folder)
    : holder_(std::make_unique<Holder>(output, folder)) {}
OutputLock::~OutputLock() = default;

void OutputLock::note_progress(std::optional<Index> rows) noexcept {
  if (rows) holder_->rows = *rows;
}

void OutputLock::note_state(const std::string& state, const std::string& error) noexcept {
  holder_->set_state(state, error);
}

bool OutputLock::is_held() const noexcept { return holder_->is_held(); }

void OutputLock::expect_held() const {
  if (is_held()) return;
  throw Failed(
      "this job has lost its lock on {}: another job took it for dead, or the lock file was removed; see "
      "`ringfold status` before you resume",
      holder_->output());
}

}  // namespace ringfold::results
