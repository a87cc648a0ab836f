#include "io/frames/growing/stack_builder.hpp"

#include "base/limits.hpp"

namespace ringfold::io {
namespace {

Segment awaited_frames(Index count) { return {.frames = count, .missing = "it has not come yet"}; }

}  // namespace

StackBuilder::StackBuilder(Stack first) : stack_(std::move(first)), state_(&stack_->state()) {
  StackInfo& info = state_->info;
  info.frames = 0;
  info.selected = {};
  info.metadata.motors.clear();
  info.metadata.loose_shape.clear();
  info.metadata.zigzag = false;
  state_->catalogue = Catalogue(info.shape, {}, state_->options.memory_bytes);
  state_->inputs.clear();
  state_->files.clear();
  state_->segment_files.clear();
  state_->order.clear();
}

/// A file keeps the size and time that it had when it gave its first frame, so no row is trusted unread after
/// its file has changed.
Index StackBuilder::number_of(const SourceFile& file) {
  const auto [entry, is_new] = file_numbers_.try_emplace(file.path, std::ssize(state_->files));
  if (is_new) state_->files.push_back(file);
  return entry->second;
}

void StackBuilder::add(const GrowingFile& file, Index offset, std::span<const Arrival> arrivals) {
  StackInfo& info = state_->info;
  const Contents& contents = file.contents();
  if (contents.shape != info.shape) {
    throw Failed("{} has frames of {}, but those before it have {}; process them separately",
                 file.address().text(), contents.shape.text(), info.shape.text());
  }
  const Index own_file = number_of(file.first_status());
  if (inputs_.empty() || inputs_.back().frames.begin != offset) {
    inputs_.push_back({{file.address().path, contents.dataset}, {offset, offset}, contents.skipped_frames});
    state_->inputs.push_back({inputs_.back().address, 0, contents.skipped_frames});
  }
  for (const Arrival& arrival : arrivals) {
    const Index first = offset + arrival.first;
    const Index end =
        limits::check(first + arrival.segment.frames, limits::frames, "the frames of the inputs");
    for (const SourceFile& source : arrival.files) number_of(source);
    const Index source = number_of(arrival.files.front());
    if (first > frames()) {
      state_->catalogue.append(awaited_frames(first - frames()));
      state_->segment_files.push_back(own_file);
    }
    if (first >= frames()) {
      state_->catalogue.append(arrival.segment);
      state_->segment_files.push_back(source);
      whole_.resize(end);
    } else {
      fill_gap(first, arrival.segment, source);
    }
    std::fill(whole_.begin() + first, whole_.begin() + end, true);
    whole_count_ += arrival.segment.frames;
  }
  while (is_whole(leading_)) ++leading_;
  info.frames = inputs_.back().frames.end = frames();
  state_->inputs.back().frames = frames() - offset;
  if (info.frames > product(info.metadata.scan_shape)) info.metadata.scan_shape.clear();
}

void StackBuilder::fill_gap(Index first, const Segment& segment, Index file) {
  const Index number = state_->catalogue.segment_of(first);
  const Range gap = state_->catalogue.frames_of(number);
  std::vector<Segment> segments = state_->catalogue.segments();
  std::vector<Index>& files = state_->segment_files;
  const Index gap_file = files[number];
  const auto insert_gap = [&](Index place, Index count) {
    if (count == 0) return;
    segments.insert(segments.begin() + place, awaited_frames(count));
    files.insert(files.begin() + place, gap_file);
  };
  segments[number] = segment;
  files[number] = file;
  insert_gap(number + 1, gap.end - first - segment.frames);
  insert_gap(number, first - gap.begin);
  state_->catalogue = Catalogue(state_->info.shape, std::move(segments), state_->options.memory_bytes);
}

}  // namespace ringfold::io
