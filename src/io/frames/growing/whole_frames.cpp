#include "io/frames/growing/whole_frames.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "io/chunks/catalogue.hpp"
#include "io/chunks/visit.hpp"

namespace ringfold::io {
namespace {

/// After this, a hole at a file's end is taken for zeros that are meant.
constexpr double longest_copy_pause_seconds = 30;
/// After this, a writer has finished what it began to flush.
constexpr double flush_seconds = 0.3;

class NotedArray final : public Array {
 public:
  using Array::Array;

  void note(Index number, const Chunk& chunk) {
    const Note note{number, chunk.offset, chunk.length, chunk.skipped, chunk.kind};
    notes_.insert(std::upper_bound(notes_.begin(), notes_.end(), note), note);
  }

  Chunk locate(Index number) override {
    const auto note = std::lower_bound(notes_.begin(), notes_.end(), Note{number});
    if (note == notes_.end() || note->number != number) throw MissingData("its pixels have not come yet");
    return {.kind = note->kind, .offset = note->offset, .length = note->length, .skipped = note->skipped};
  }

 private:
  struct Note {
    Index number = 0;
    Index offset = 0;
    Index length = 0;
    std::uint32_t skipped = 0;
    Chunk::Kind kind = Chunk::Kind::bytes;

    bool operator<(const Note& other) const { return number < other.number; }
  };
  std::vector<Note> notes_;
};

/// The chunks of a segment's pieces, as they are found.
class Notes {
 public:
  explicit Notes(const Segment& segment) {
    for (const Piece& piece : segment.pieces)
      arrays_.push_back(std::make_shared<NotedArray>(piece.array->layout()));
  }

  void add(const Group& group) {
    for (std::size_t piece = 0; piece < group.parts.size(); ++piece) {
      for (const auto& [number, chunk] : group.parts[piece].chunks) {
        arrays_[piece]->note(number, chunk);
        are_complete_ &= chunk.file.empty();
      }
    }
  }

  void put_into(Segment& segment) const {
    for (std::size_t piece = 0; are_complete_ && piece < arrays_.size(); ++piece)
      segment.pieces[piece].array = arrays_[piece];
  }

 private:
  std::vector<std::shared_ptr<NotedArray>> arrays_;
  bool are_complete_ = true;
};

}  // namespace

bool is_being_copied(const WatchedFile& file, const FileSigns& signs) {
  if (signs.is_short) return true;
  const Index size = file.status().value_or(FileStatus{}).size;
  if (signs.is_open || size == 0 || file.quiet_seconds() > longest_copy_pause_seconds) return false;
  bool ends_in_hole = false;
  attempt([&] { ends_in_hole = ::lseek(File(file.path()).descriptor(), size - 1, SEEK_HOLE) == size - 1; });
  return ends_in_hole;
}

WholeFrames::Seen& WholeFrames::seen(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  Seen now{WatchedFile(path), contents_.format.starts_with("HDF5") ? signs_of_file(path) : FileSigns{}};
  now.is_being_copied = is_being_copied(now.file, now.signs);
  return files_.emplace(path, std::move(now)).first->second;
}

SourceFile WholeFrames::status_of(const std::string& path) {
  const FileStatus status = seen(path).file.status().value_or(FileStatus{});
  return {.path = std::filesystem::absolute(path).lexically_normal(),
          .size = status.size,
          .modified_ns = status.modified_ns,
          .may_grow = true};
}

std::string WholeFrames::obstacle_in(const Task& task, const Group& group) {
  if (!group.error.empty())
    return group.fault == Fault::missing ? "the next frame has not been written" : group.error;
  for (const Part& part : group.parts) {
    for (const auto& [number, chunk] : part.chunks) {
      const std::string& path = chunk.file.empty() ? task.layouts[part.layout].address.path : chunk.file;
      const Index size = seen(path).file.status().value_or(FileStatus{}).size;
      if (chunk.kind == Chunk::Kind::bytes && chunk.offset + chunk.length > size)
        return path + " ends within a frame";
    }
  }
  return {};
}

/// Frames that were never written hold one value throughout.
Index WholeFrames::count_filled(const Segment& segment, Range frames) {
  Index count = 0;
  attempt([&] {
    while (count < frames.size()) {
      const Index step = std::min(count + 1, frames.size() - count);
      const Contents some{contents_.format,
                          contents_.shape,
                          contents_.type,
                          {part_of(segment, frames.begin + count, 1, step)},
                          {},
                          {}};
      visit_pixels(some, "", [&](ByteView pixels, PixelType type) {
        if (std::equal(pixels.begin() + size_of(type), pixels.end(), pixels.begin()))
          throw MissingData("blank");
        ++count;
      });
    }
  });
  return count;
}

Segment WholeFrames::head_of(const Segment& segment) {
  obstacle_ = segment.missing;
  bool shares_chunks = false;  // These three concern only files that a writer holds.
  bool is_allocated_ahead = false;
  bool chunks_stay = true;
  double quiet_seconds = flush_seconds;
  for (const Piece& piece : segment.pieces) {
    const Layout& layout = piece.array->layout();
    const Seen& source = seen(layout.address.path);
    if (source.is_being_copied || piece.array->is_damaged())
      obstacle_ = layout.address.path + " is only partly copied";
    if (!source.signs.is_open) continue;
    const DatasetSigns signs = signs_of_dataset(layout.address);
    if (signs.has_end_time && signs.is_lima) continue;
    // Lima never flushes, so nothing that its open file shows can be trusted.
    if (signs.is_lima && !source.signs.is_swmr) obstacle_ = layout.address.path + " has not been closed";
    shares_chunks |= layout.frames_per_chunk() > 1;
    is_allocated_ahead |= signs.is_allocated_ahead;
    // Without SWMR, the place of a compressed chunk is given to others when the chunk grows.
    chunks_stay &= source.signs.is_swmr || layout.chain.empty();
    quiet_seconds = std::min(quiet_seconds, source.file.quiet_seconds());
  }
  if (!obstacle_.empty()) return {};

  const bool is_quiet = quiet_seconds >= flush_seconds;
  awaits_quiet_ |= !is_quiet && (shares_chunks || is_allocated_ahead);
  Index limit = segment.frames;
  if (is_allocated_ahead) limit = std::max<Index>(0, count_filled(segment, {0, limit}) - (is_quiet ? 0 : 1));

  Catalogue catalogue(contents_.shape, {segment}, options_.memory_bytes);
  Notes notes(segment);
  Range last_group;
  std::vector<Index> frames;
  for (Index step = 1; last_group.end < limit && obstacle_.empty(); step = std::min<Index>(4 * step, 1024)) {
    frames.resize(std::min(shares_chunks ? limit : step, limit - last_group.end));
    std::iota(frames.begin(), frames.end(), last_group.end);
    const Task task = catalogue.describe(frames);
    for (const Group& group : task.groups) {
      if (obstacle_ = obstacle_in(task, group); !obstacle_.empty()) break;
      notes.add(group);
      last_group = {last_group.end, last_group.end + group.frames};
    }
  }
  // That a shared chunk has a place says only that one of its frames was written.
  Index count = last_group.end;
  if (shares_chunks && !is_allocated_ahead && count > 0)
    count = last_group.begin + (is_quiet && chunks_stay ? count_filled(segment, last_group) : 0);
  if (count < segment.frames && obstacle_.empty()) obstacle_ = "the next frame has not been written";

  for (const Piece& piece : segment.pieces) piece.array->rest();
  Segment head = part_of(segment, 0, 1, count);
  if (contents_.format.starts_with("HDF5")) notes.put_into(head);
  return head;
}

}  // namespace ringfold::io
