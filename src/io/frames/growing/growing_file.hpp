// One input file, with any data files behind it, while its frames arrive.
#pragma once

#include "io/frames/growing/whole_frames.hpp"

namespace ringfold::io {

/// Frames that have become whole.
struct Arrival {
  Index first = 0;  ///< Among the frames of their input.
  Segment segment;
  std::vector<SourceFile> files;  ///< Of each piece.
};

class GrowingFile {
 public:
  GrowingFile(const Address& address, const ReadOptions& options);

  /// Costs next to nothing unless a file has changed. Throws Failed where the file has lost frames or is
  /// gone.
  std::vector<Arrival> poll();

  /// What the last successful look found. Its segments are not kept.
  const Contents& contents() const { return contents_; }
  const Address& address() const { return address_; }
  const SourceFile& first_status() const { return first_status_; }
  Index declared_frames() const { return std::ssize(whole_); }

  /// It has all its frames, unless someone opens it again to add more.
  bool is_complete() const;
  /// The frames that it is meant to hold, if it says so.
  std::optional<Index> announced() const;
  /// How many it holds, once its writer has said that no more will come.
  std::optional<Index> final_count() const;
  /// Lima's count for all the files of its acquisition, or 0.
  Index acquisition_frames() const { return signs_.acquisition_frames; }
  bool lacks_other_files() const { return lacks_other_files_; }
  bool has_writer() const { return file_signs_.is_open; }
  double quiet_seconds() const { return file_.quiet_seconds(); }

  /// What is being waited for; may be empty.
  const std::string& obstacle() const { return obstacle_; }
  /// Of the files that are awaited. It changes while one is being copied.
  Index bytes_seen() const;
  /// Frames that were handed out are no longer where they were.
  bool is_rearranged() const { return is_rearranged_; }

 private:
  struct Landmark {
    Index frame = -1;
    Address address{};
    Index index = 0;

    bool operator==(const Landmark&) const = default;
  };
  static Landmark landmark_of(const std::vector<Segment>& segments, Index frame);

  bool is_worth_a_look();
  void look(std::vector<Arrival>& arrivals);
  void take_new_frames(const Contents& contents, std::vector<Arrival>& arrivals);
  void await(const std::vector<std::string>& paths);

  Address address_;
  ReadOptions options_;
  WatchedFile file_;
  std::vector<WatchedFile> awaited_;  ///< Other files that hold the next frames.
  std::size_t next_awaited_ = 0;
  Ration ration_;
  bool awaits_quiet_ = false;

  Contents contents_;
  FileSigns file_signs_;
  DatasetSigns signs_;
  SourceFile first_status_;
  FileStatus last_status_;  ///< When frames were last taken.
  std::vector<bool> whole_;
  Index leading_ = 0;  ///< All frames before this are whole.
  Index whole_count_ = 0;
  Landmark last_taken_;
  std::string obstacle_;
  bool can_reopen_lightly_ = false;
  bool lacks_other_files_ = false;
  bool was_swmr_ = false;
  bool was_closed_ = false;
  bool is_reopened_ = false;  ///< It has gained frames after it was closed.
  bool is_rearranged_ = false;
  bool is_readable_ = false;
};

}  // namespace ringfold::io
