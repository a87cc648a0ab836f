// The one rule for whether a frame is whole, in a file that may still be written or copied.
#pragma once

#include <map>

#include "io/formats/hdf5/writer_signs.hpp"
#include "io/frames/growing/watched_file.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {

/// Whether the file is plainly a copy that is under way: an HDF5 file that is short, or a new file whose end
/// is still a hole.
bool is_being_copied(const WatchedFile& file, const FileSigns& signs);

/// One look at the files of an input.
class WholeFrames {
 public:
  /// `input` and its `signs` are from before the contents were read.
  WholeFrames(const WatchedFile& input, const FileSigns& signs, const Contents& contents,
              const ReadOptions& options)
      : contents_(contents), options_(options), files_{{input.path(), {input, signs}}} {}

  /// The segment's first frames, as far as they are whole. Their chunks are looked up here for good, so that
  /// no later reader meets an index that is half written.
  Segment head_of(const Segment& segment);
  /// Why the last head ended early.
  const std::string& obstacle() const { return obstacle_; }
  /// A frame was held back only until its file has been quiet for a moment.
  bool awaits_quiet() const { return awaits_quiet_; }

  /// Of a file that a head lies in, from before any of its chunks was looked up.
  SourceFile status_of(const std::string& path);

 private:
  struct Seen {
    WatchedFile file;
    FileSigns signs;
    bool is_being_copied = false;
  };
  Seen& seen(const std::string& path);
  std::string obstacle_in(const Task& task, const Group& group);
  Index count_filled(const Segment& segment, Range frames);

  const Contents& contents_;
  const ReadOptions& options_;
  std::map<std::string, Seen> files_;
  std::string obstacle_;
  bool awaits_quiet_ = false;
};

}  // namespace ringfold::io
