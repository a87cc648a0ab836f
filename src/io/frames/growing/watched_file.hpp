// Telling cheaply whether a file or a folder is worth another look.
#pragma once

#include "base/file.hpp"
#include "base/stopwatch.hpp"

namespace ringfold::io {

class WatchedFile {
 public:
  explicit WatchedFile(std::string path);

  const std::string& path() const { return path_; }
  /// As of the last poll. Empty while nothing has the name.
  const std::optional<FileStatus>& status() const { return status_; }

  /// True if it has changed, and once more a little later, since two writes can get the same time.
  bool poll();
  /// By its own time, or for as long as it has been watched if that is longer.
  double quiet_seconds() const;

 private:
  std::string path_;
  std::optional<FileStatus> status_;
  Stopwatch since_change_;
  bool is_confirmed_ = false;
};

/// Keeps a step that is repeated only in case something has changed to a small share of a core.
class Ration {
 public:
  bool is_due() const { return since_.seconds() >= pause_; }
  void spend(const std::function<void()>& step);

 private:
  Stopwatch since_;
  double pause_ = 0;
};

}  // namespace ringfold::io
