// The files of a folder, a pattern or a list in their order, while they appear.
#pragma once

#include <deque>

#include "io/chunks/contents.hpp"
#include "io/frames/growing/watched_file.hpp"

namespace ringfold::io {

/// A folder is not listed to find the next file. Its name is foreseen from the numbers in those before it.
class FileQueue {
 public:
  FileQueue(std::vector<std::string> specs, const ReadOptions& options);

  /// The next file, if it is there and no file before it is still expected. `gap_seconds` is how long a
  /// number that is left out is waited for. Throws Failed if a file that was taken is gone.
  std::optional<Address> next(double gap_seconds);
  /// Lists the files now.
  void refresh();

  const std::vector<Address>& taken() const { return taken_; }
  /// The files that are known and not taken.
  Index waiting() const { return std::ssize(queue_); }
  /// All files were named one by one, so no other will come.
  bool is_fixed() const { return is_fixed_; }
  /// A file has come that belongs before one that was taken.
  bool is_rearranged() const { return is_rearranged_; }
  const std::string& obstacle() const { return obstacle_; }
  /// The first name that was waited for in vain; may be empty.
  const std::string& passed_over() const { return passed_over_; }

 private:
  bool is_worth_listing(bool folder_has_changed);
  bool must_wait_at_gap(double gap_seconds);
  void take(const Address& address);

  std::vector<std::string> specs_;
  ReadOptions options_;
  std::string pattern_;  ///< The last spec's, if it is one.
  WatchedFile folder_;
  Ration ration_;
  std::vector<Address> taken_;
  std::deque<Address> queue_;

  std::string foreseen_;       ///< The next file's name, if the names are numbered.
  bool counts_by_one_ = true;  ///< Otherwise a number that is left out is no gap.
  std::optional<WatchedFile> after_gap_;
  bool has_unexplained_change_ = true;
  bool has_unlisted_change_ = false;

  bool is_fixed_ = false;
  bool is_rearranged_ = false;
  std::string obstacle_;
  std::string passed_over_;
};

}  // namespace ringfold::io
