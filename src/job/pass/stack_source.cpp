#include "job/pass/stack_source.hpp"

#include "base/file.hpp"

namespace ringfold::job {

bool workers_list(int ranks, Index frames, Index frame_pixels) {
  // Listing a frame takes as long as integrating about 1,500 pixels. The root gives it a third of its time.
  constexpr Index pixels_per_rank = 4500;
  constexpr Index few_frames = 8192;
  return ranks > 1 && frames > few_frames && ranks * pixels_per_rank > frame_pixels;
}

void StackSource::expect(int ranks, Index frames) {
  workers_list_ = workers_list(ranks, frames, inputs_.info().shape.pixels());
}

void StackSource::describe(RowTask& task) {
  for (DetectorInput& detector : inputs_.detectors) {
    RowTask::Part& part = task.parts.emplace_back();
    part.monitor_range = inputs_.monitor_range;
    std::vector<Index> frames;
    Listing listing;
    for (Index slot = 0, last_file = -1; slot < std::ssize(task.rows); ++slot) {
      const Range places = task.places_of(slot);
      for (Index place = places.begin; place < places.end; ++place) {
        const Index file = detector.stack.origin(frames.emplace_back(detector.selected()[place])).file;
        if (std::exchange(last_file, file) != file) listing.files.push_back(detector.stack.files()[file]);
        listing.file_of.push_back(std::ssize(listing.files) - 1);
        part.row_of.push_back(slot);
        if (!detector.monitor.empty()) part.monitor.push_back(detector.monitor[place]);
        if (!detector.placements.empty()) part.placements.push_back(detector.placements[place]);
        if (hashes_) part.uses.push_back(detector.use_of(place));
      }
    }
    std::optional<Bytes> excerpt = workers_list_ ? io::excerpt_of(detector.stack, frames) : std::nullopt;
    listing.is_excerpt = excerpt.has_value();
    listing.frames = excerpt ? std::move(*excerpt) : detector.stack.describe(frames);
    part.frames = to_wire(listing);
  }
}

void StackSource::announce(ByteView frames) {
  const Listing& listing = listings_.emplace_back(from_wire<Listing>(frames));
  if (listing.is_excerpt) {
    reader_.push(lister_.describe(listing.frames));
  } else {
    reader_.push(listing.frames);
  }
}

void StackSource::close() {
  reader_.clear();
  lister_.close();
  listings_.clear();
  frames_confirmed_ = 0;
}

io::Batch StackSource::next() {
  const io::Batch batch = reader_.next();
  if (batch.empty()) {
    listings_.pop_front();
    frames_confirmed_ = 0;
  }
  return batch;
}

void StackSource::confirm(const io::Batch& batch) {
  Index last = -1;
  for (const Frame& frame : batch.frames) {
    const Index number = listings_.front().file_of[frames_confirmed_++];
    if (!frame.error.empty() || std::exchange(last, number) == number) continue;
    const io::SourceFile& file = listings_.front().files[number];
    const auto now = file_status(file.path);
    if (!now || !now->is_regular || (now->size == file.size && now->modified_ns == file.modified_ns))
      continue;
    if (file.may_grow) continue;  // Whoever follows it finds out what has changed.
    throw Failed(
        "{} was changed or replaced while the job was reading it; wait until it is complete, and run the job "
        "again with --overwrite",
        file.path);
  }
}

}  // namespace ringfold::job
