// From frame numbers to the chunks that hold them.
#pragma once

#include <deque>

#include "io/chunks/task.hpp"

namespace ringfold::io {

class Catalogue {
 public:
  Catalogue(FrameShape shape, std::vector<Segment> segments, Index memory_bytes);

  void append(Segment segment);

  FrameShape shape() const { return shape_; }
  Index frames() const { return starts_.back(); }
  const std::vector<Segment>& segments() const { return segments_; }
  Range frames_of(Index segment) const { return {starts_[segment], starts_[segment + 1]}; }
  Index segment_of(Index frame) const;

  /// See Stack.
  std::vector<bool> arrange(std::span<Index> frames) const;
  Task describe(std::span<const Index> frames);

  /// The most frames of `segment` that a reader takes from one decoding of their chunks.
  Index group_limit(const Segment& segment) const;

 private:
  bool share_chunks(Index frame, Index other) const;
  Index group_size(std::span<const Index> frames) const;
  Group describe_group(std::span<const Index> frames, Task& task);
  Part describe_part(std::span<const Index> frames, std::size_t piece_number, Task& task);
  void note_use(const std::shared_ptr<Array>& array);

  FrameShape shape_;
  std::vector<Segment> segments_;
  std::vector<Index> starts_;
  Index memory_bytes_;
  bool has_shared_chunks_ = false;
  std::deque<std::shared_ptr<Array>> awake_;  ///< Those that may hold a file open, oldest first.
};

PixelType type_of(const Segment& segment);

/// The frames are used where they lie in their one chunk.
bool needs_no_assembly(const Segment& segment);

/// The memory that a reader needs for a group of `frames` frames of `segment`.
Index group_bytes(const Segment& segment, FrameShape shape, Index frames);

/// How many files one cache may hold open, given the limit of this process.
Index open_file_allowance();

}  // namespace ringfold::io
