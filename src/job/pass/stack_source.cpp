#include "job/pass/stack_source.hpp"

#include "base/file.hpp"

namespace ringfold::job {

void StackSource::describe(RowTask& task) {
  for (DetectorInput& detector : inputs_.detectors) {
    RowTask::Part& part = task.parts.emplace_back();
    std::vector<Index> frames;
    Listing listing;
    for (Index slot = 0, last_file = -1; slot < std::ssize(task.rows); ++slot) {
      const Range places = inputs_.places_of({task.rows[slot], task.rows[slot] + 1});
      for (Index place = places.begin; place < places.end; ++place) {
        const Index file = detector.stack.origin(frames.emplace_back(detector.selected()[place])).file;
        if (std::exchange(last_file, file) != file) listing.files.push_back(detector.stack.files()[file]);
        listing.file_of.push_back(std::ssize(listing.files) - 1);
        part.row_of.push_back(slot);
        if (!detector.monitor.empty()) part.monitor.push_back(detector.monitor[place]);
      }
    }
    listing.frames = detector.stack.describe(frames);
    part.frames = to_wire(listing);
  }
}

void StackSource::announce(ByteView frames) {
  reader_.push(listings_.emplace_back(from_wire<Listing>(frames)).frames);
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
    throw Failed(
        "{} was changed or replaced while the job was reading it; wait until it is complete, and run the job "
        "again with --overwrite",
        file.path);
  }
}

}  // namespace ringfold::job
