#include "io/results/lock.hpp"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/results/folder.hpp"

namespace ringfold::results {
namespace {

/// Every note has this size, so that one can still be written when the disk is full.
constexpr std::size_t note_bytes = 2048;
/// Without file locks, a job on another host counts as dead after this long without a note.
constexpr double silence_s = 120;

JobNote read_note(const File& file) {
  std::string text(note_bytes, '\0');
  text.resize(file.read_some(0, std::as_writable_bytes(std::span(text))));
  return parse_job_note(text);
}

/// For file systems that have no locks, as Lustre mounted without `flock`.
bool seems_alive(const JobNote& note) {
  if (note.has_system_lock || (note.state != "running" && note.state != "merging")) return false;
  if (note.host != host_name()) return seconds_since_1970() - note.updated < silence_s;
  return note.process > 0 && (::kill(static_cast<pid_t>(note.process), 0) == 0 || errno == EPERM);
}

/// A job that was killed a moment ago may not have let go yet.
template <class Attempt>
void insist(const std::string& output, Attempt attempt) {
  for (int tries = 0; tries < 25; ++tries) {
    if (attempt()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  const JobNote note = read_lock(output).note;
  throw Refused(
      "{} is locked: another job is writing it{}; wait for that job, stop it, or choose another output",
      output, note.host.empty() ? "" : fmt::format(" (process {} on {})", note.process, note.host));
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

JobNote parse_job_note(std::string_view text) {
  JobNote note;
  for (const std::string& line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = line.substr(0, colon);
    const std::string value(trim(line.substr(colon + 1)));
    if (key == "state") note.state = value;
    if (key == "host") note.host = value;
    if (key == "process") note.process = to_integer(value).value_or(0);
    if (key == "started") note.started = to_number(value).value_or(0);
    if (key == "updated") note.updated = to_number(value).value_or(0);
    if (key == "rows") note.rows = to_integer(value).value_or(0);
    if (key == "system lock") note.has_system_lock = value != "no";
    if (key == "error") note.error = value;
  }
  return note;
}

LockState read_lock(const std::string& output) {
  try {
    const File file(lock_path(folder_of(output)));
    const JobNote note = read_note(file);
    return {note, file.locked_by_another() || seems_alive(note)};
  } catch (const IoError& error) {
    if (error.code() == ENOENT || error.code() == ENOTDIR) return {};
    throw;
  }
}

void expect_unlocked(const std::string& output) {
  insist(output, [&] { return !read_lock(output).held; });
}

OutputLock::OutputLock(const std::string& output) : folder_(folder_of(output)) {
  note_.host = host_name();
  note_.process = ::getpid();
  note_.started = seconds_since_1970();
  try {
    insist(output, [&] { return try_once(); });
  } catch (const IoError& error) {
    if (error.code() != EACCES && error.code() != EROFS && error.code() != ENAMETOOLONG) throw;
    throw Refused("{}; choose an output that you can write", error.what());
  }
  // Here the note is the only lock there is.
  if (!note_.has_system_lock) note_state("running");
}

bool OutputLock::try_once() {
  const std::string path = lock_path(folder_);
  make_directory(folder_);
  File file;
  try {
    file = File(path, File::Mode::open_or_create);
  } catch (const IoError& error) {
    if (error.code() == ENOENT) return false;  // A job that has just ended took the folder away.
    throw;
  }
  const File::Lock lock = file.try_lock();
  if (lock == File::Lock::busy || seems_alive(read_note(file))) return false;
  // The last holder may have removed the file between our opening and our locking it.
  const std::optional<FileStatus> named = file_status(path);
  if (!named || !named->same_file(file.status())) return false;
  note_.has_system_lock = lock == File::Lock::taken;
  file_ = std::move(file);
  return true;
}

OutputLock::~OutputLock() {
  try {
    if (note_.state == "running" || note_.state == "merging") note_state("stopped");
    if (!unfinished_run(folder_).empty()) return;
    remove_file(lock_path(folder_));
    file_.close();
    remove_directory(folder_);
  } catch (const std::exception&) {
    // What is left over is harmless, and the next job clears it.
  }
}

void OutputLock::note_progress(std::optional<Index> rows) noexcept {
  note_.rows = rows.value_or(note_.rows);
  if (seconds_since_1970() - note_.updated >= 0.5) write_note();
}

void OutputLock::note_state(const std::string& state, const std::string& error) noexcept {
  note_.state = state;
  note_.error = error;
  std::replace(note_.error.begin(), note_.error.end(), '\n', ' ');
  write_note();
}

void OutputLock::write_note() noexcept {
  try {
    note_.updated = seconds_since_1970();
    std::string text = fmt::format(
        "state: {}\nhost: {}\nprocess: {}\nstarted: {}\nupdated: {}\nrows: {}\nsystem lock: {}\nerror: {}",
        note_.state, note_.host, note_.process, number_text(note_.started), number_text(note_.updated),
        note_.rows, note_.has_system_lock ? "yes" : "no", note_.error);
    text.resize(note_bytes, ' ');
    text.back() = '\n';
    file_.write(0, std::as_bytes(std::span(text)));
  } catch (const std::exception&) {
    // `status` then shows an older note.
  }
}

}  // namespace ringfold::results
