#include "io/frames/growing/watched_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>

namespace ringfold::io {
namespace {

constexpr double confirmation_seconds = 0.2;
constexpr double rationed_share = 0.004;

/// NFS answers stat() from its cache for up to a minute, but asks the server whenever a file is opened.
std::optional<FileStatus> fresh_status(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) return File::adopt(descriptor, path).status();
  return errno == ENOENT || errno == ESTALE ? std::nullopt : file_status(path);
}

/// Time on a busy machine, or waiting for a server, is not what is rationed.
double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

WatchedFile::WatchedFile(std::string path) : path_(std::move(path)), status_(fresh_status(path_)) {}

bool WatchedFile::poll() {
  const std::optional<FileStatus> before = std::exchange(status_, fresh_status(path_));
  const bool is_same = before && status_ ? before->same_file(*status_) && before->size == status_->size &&
                                               before->modified_ns == status_->modified_ns
                                         : !before && !status_;
  if (!is_same) {
    since_change_.lap();
    is_confirmed_ = false;
    return true;
  }
  return status_ && since_change_.seconds() >= confirmation_seconds && !std::exchange(is_confirmed_, true);
}

double WatchedFile::quiet_seconds() const {
  if (!status_) return 0;
  const std::chrono::duration<double> age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(status_->modified_ns);
  return std::max(age.count(), since_change_.seconds());
}

void Ration::spend(const std::function<void()>& step) {
  const double before = thread_seconds();
  step();
  pause_ = std::max(0.25, (thread_seconds() - before) / rationed_share);
  since_.lap();
}

}  // namespace ringfold::io
