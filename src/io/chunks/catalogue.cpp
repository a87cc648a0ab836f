#include "io/chunks/catalogue.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <map>

namespace ringfold::io {
namespace {

/// Where a frame lies among the scan axes of its array's chunk grid.
struct Place {
  Index box = 0;     ///< Counts the sets of chunks that hold the same frames.
  Index within = 0;  ///< Among the frames of those chunks.
};

Place place_of(const Piece& piece, Index frame_in_segment) {
  const Layout& layout = piece.array->layout();
  Index rest = piece.first + frame_in_segment * piece.step;
  Place place;
  Index boxes = 1;
  Index frames = 1;
  for (auto axis = std::ssize(layout.shape) - 3; axis >= 0; --axis) {
    const Index extent = layout.shape[axis];
    const Index chunk = layout.chunk_shape[axis];
    place.box += rest % extent / chunk * boxes;
    place.within += rest % extent % chunk * frames;
    boxes *= ceil_div(extent, chunk);
    frames *= chunk;
    rest /= extent;
  }
  return place;
}

Index frames_per_file(const Segment& segment) { return segment.frames / std::ssize(segment.unopened); }

}  // namespace

PixelType type_of(const Segment& segment) {
  return segment.type.value_or(segment.pieces.front().array->layout().type);
}

bool needs_no_assembly(const Segment& segment) {
  const Layout& layout = segment.pieces.front().array->layout();
  return segment.pieces.size() == 1 && !segment.pieces.front().window && layout.has_whole_frames() &&
         type_of(segment) == layout.type;
}

Index group_bytes(const Segment& segment, FrameShape shape, Index frames) {
  Index chunk_bytes = 0;
  for (const Piece& piece : segment.pieces)
    chunk_bytes = std::max(chunk_bytes, piece.array->layout().chunk_bytes());
  return chunk_bytes + (needs_no_assembly(segment) ? 0 : frames * shape.pixels() * size_of(type_of(segment)));
}

Index open_file_allowance() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<Index>(std::clamp<rlim_t>(limit.rlim_cur / 16, 2, 64));
}

Catalogue::Catalogue(FrameShape shape, std::vector<Segment> segments, Index memory_bytes)
    : shape_(shape), starts_{0}, memory_bytes_(memory_bytes) {
  segments_.reserve(segments.size());
  for (Segment& segment : segments) append(std::move(segment));
}

void Catalogue::append(Segment segment) {
  starts_.push_back(starts_.back() + segment.frames);
  for (const Piece& piece : segment.pieces)
    has_shared_chunks_ |= piece.array->layout().frames_per_chunk() > 1;
  segments_.push_back(std::move(segment));
}

Index Catalogue::segment_of(Index frame) const {
  if (frame < 0 || frame >= frames()) throw Failed("there is no frame {} among {}", frame, frames());
  return std::upper_bound(starts_.begin(), starts_.end(), frame) - starts_.begin() - 1;
}

Index Catalogue::group_limit(const Segment& segment) const {
  if (segment.pieces.empty()) return segment.frames;
  const Index frame_bytes = shape_.pixels() * size_of(type_of(segment));
  if (!needs_no_assembly(segment))
    return std::max<Index>(1, (memory_bytes_ - group_bytes(segment, shape_, 0)) / frame_bytes);
  // Nothing is lost by sharing out an uncompressed chunk, however large it is.
  const Layout& layout = segment.pieces.front().array->layout();
  return layout.chain.empty() ? std::max<Index>(1, memory_bytes_ / frame_bytes) : layout.frames_per_chunk();
}

std::vector<bool> Catalogue::arrange(std::span<Index> frames) const {
  std::vector<bool> starts(frames.size(), !has_shared_chunks_);
  if (!has_shared_chunks_) return starts;

  // Each frame is sorted by the position of the first frame that shares its chunks.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> order(frames.size());
  std::map<std::pair<const Array*, Index>, std::uint32_t> first_positions;
  for (std::uint32_t i = 0; i < frames.size(); ++i) {
    const Index number = segment_of(frames[i]);
    order[i] = {i, static_cast<std::uint32_t>(frames[i])};
    if (segments_[number].pieces.empty()) continue;
    const Piece& piece = segments_[number].pieces.front();
    if (piece.array->layout().frames_per_chunk() == 1) continue;
    const Index box = place_of(piece, frames[i] - starts_[number]).box;
    order[i].first = first_positions.try_emplace({piece.array.get(), box}, i).first->second;
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::transform(order.begin(), order.end(), frames.begin(), [](const auto& entry) { return entry.second; });

  for (Index i = 0; i < std::ssize(frames);) {
    starts[i] = true;
    i += segments_[segment_of(frames[i])].pieces.empty() ? 1 : group_size(frames.subspan(i));
  }
  return starts;
}

bool Catalogue::share_chunks(Index frame, Index other) const {
  const Index number = segment_of(frame);
  const Index other_number = segment_of(other);
  const Segment& a = segments_[number];
  const Segment& b = segments_[other_number];
  frame -= starts_[number];
  other -= starts_[other_number];
  if (a.pieces.empty())
    return &a == &b && (a.unopened.empty() || frame / frames_per_file(a) == other / frames_per_file(a));
  return a.type == b.type && a.gap_value == b.gap_value &&
         std::equal(a.pieces.begin(), a.pieces.end(), b.pieces.begin(), b.pieces.end(),
                    [&](const Piece& p, const Piece& q) {
                      return p.array == q.array && p.window == q.window &&
                             place_of(p, frame).box == place_of(q, other).box;
                    });
}

Index Catalogue::group_size(std::span<const Index> frames) const {
  const Segment& segment = segments_[segment_of(frames[0])];
  if (!has_shared_chunks_ && !segment.pieces.empty()) return 1;
  const Index limit = std::min(group_limit(segment), std::ssize(frames));
  Index size = 1;
  while (size < limit && share_chunks(frames[0], frames[size])) ++size;
  return size;
}

Task Catalogue::describe(std::span<const Index> frames) {
  Task task;
  task.shape = shape_;
  task.frames.assign(frames.begin(), frames.end());
  while (!frames.empty()) {
    const Index size = group_size(frames);
    task.groups.push_back(describe_group(frames.first(size), task));
    frames = frames.subspan(size);
  }
  return task;
}

Group Catalogue::describe_group(std::span<const Index> frames, Task& task) {
  const Index number = segment_of(frames[0]);
  const Segment& segment = segments_[number];
  Group group;
  group.frames = std::ssize(frames);
  group.error = segment.missing;
  if (!segment.unopened.empty()) {
    const Index per_file = frames_per_file(segment);
    Unopened file{segment.unopened[(frames[0] - starts_[number]) / per_file], per_file, {}};
    for (const Index frame : frames) file.frames.push_back((frame - starts_[number]) % per_file);
    group.unopened = std::move(file);
  }
  if (segment.pieces.empty()) return group;
  group.type = type_of(segment);
  group.gap_value = segment.gap_value;
  try {
    for (std::size_t i = 0; i < segment.pieces.size(); ++i)
      group.parts.push_back(describe_part(frames, i, task));
  } catch (const Error& error) {
    group.parts.clear();
    group.error = error.what();
    group.fault = fault_of(error);
  }
  return group;
}

Part Catalogue::describe_part(std::span<const Index> frames, std::size_t piece_number, Task& task) {
  const Piece& piece = segments_[segment_of(frames[0])].pieces[piece_number];
  const Layout& layout = piece.array->layout();
  Part part;
  part.window = piece.window;
  part.layout = task.arrays.rend() - std::find(task.arrays.rbegin(), task.arrays.rend(), piece.array) - 1;
  if (part.layout < 0) {
    part.layout = std::ssize(task.arrays);
    task.arrays.push_back(piece.array);
    task.layouts.push_back(layout);
  }
  note_use(piece.array);

  Place place;
  for (const Index frame : frames) {
    const Index number = segment_of(frame);
    place = place_of(segments_[number].pieces[piece_number], frame - starts_[number]);
    part.places.push_back(place.within);
  }

  const Window window = piece.window.value_or(Window{shape_});
  const FrameShape tile{layout.chunk_shape[layout.shape.size() - 2], layout.chunk_shape.back()};
  const FrameShape tiles{ceil_div(layout.frame_shape().rows, tile.rows),
                         ceil_div(layout.frame_shape().columns, tile.columns)};
  for (Index row = window.from_row / tile.rows; row * tile.rows < window.from_row + window.size.rows; ++row) {
    for (Index column = window.from_column / tile.columns;
         column * tile.columns < window.from_column + window.size.columns; ++column) {
      const Index number = place.box * tiles.pixels() + row * tiles.columns + column;
      Chunk chunk = piece.array->locate(number);
      if (chunk.kind == Chunk::Kind::missing) throw MissingData(chunk.cause);
      part.chunks.emplace_back(number, std::move(chunk));
    }
  }
  return part;
}

void Catalogue::note_use(const std::shared_ptr<Array>& array) {
  if (std::find(awake_.rbegin(), awake_.rend(), array) != awake_.rend()) return;
  if (std::ssize(awake_) >= open_file_allowance()) {
    awake_.front()->rest();
    awake_.pop_front();
  }
  awake_.push_back(array);
}

}  // namespace ringfold::io
