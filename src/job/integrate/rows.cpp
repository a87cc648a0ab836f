#include "job/integrate/rows.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"

namespace ringfold::job {
namespace {

/// Skipped frames that are named one by one. The result's status has them all.
constexpr Index named_bad_frames = 10;

std::vector<Index> first_frames(const Inputs& inputs, const std::vector<Range>& rows) {
  Index count = 0;
  for (const Range& range : rows) count += range.size();
  std::vector<Index> frames;
  frames.reserve(count);
  for (const Range& range : rows) {
    for (Index row = range.begin; row < range.end; ++row) {
      frames.push_back(inputs.first().selected()[row * inputs.frames_per_row]);
    }
  }
  return frames;
}

/// A task may end with a whole group, so each gets half of the rows that can be open.
Index largest_summed_task(const Outline& outline) { return ceil_div(outline.open_rows, 2); }

Index largest_group(const Outline& outline) {
  Index rows = outline.round_rows > 0 ? outline.round_rows : outline.rows;
  if (outline.sums_frames && outline.open_rows < outline.rows)
    rows = std::min(rows, largest_summed_task(outline));
  return rows;
}

results::RowStatus status_of(Fault fault) {
  if (fault == Fault::missing) return results::RowStatus::missing;
  return fault == Fault::unreadable ? results::RowStatus::unreadable : results::RowStatus::corrupt;
}

}  // namespace

RowLister::RowLister(Inputs& inputs, const Outline& outline, const std::vector<Range>& rows,
                     const Observer& observer)
    : inputs_(inputs),
      outline_(outline),
      observer_(observer),
      order_(inputs.first().stack, first_frames(inputs, rows), largest_group(outline)) {}

Work RowLister::work() const {
  Work work = order_.work();
  work.batch = outline_.batch_rows;
  work.round_items = outline_.round_rows;
  if (outline_.sums_frames) work.max_task = largest_summed_task(outline_);
  return work;
}

Index RowLister::row_of(Index first_frame) const {
  const io::Selection& selected = inputs_.first().selected();
  return selected.position_of(first_frame) / inputs_.frames_per_row;
}

Index RowLister::frames_of(Range items) const {
  Index frames = 0;
  for (const Index frame : order_.frames(items))
    frames += inputs_.frames_in({row_of(frame), row_of(frame) + 1});
  return frames;
}

Bytes RowLister::describe(Range items) {
  const Stopwatch watch;
  RowTask task;
  for (const Index frame : order_.frames(items)) task.rows.push_back(row_of(frame));
  for (DetectorInput& detector : inputs_.detectors) {
    RowTask::Part& part = task.parts.emplace_back();
    std::vector<Index> frames;
    for (Index slot = 0; slot < std::ssize(task.rows); ++slot) {
      const Range places = inputs_.places_of({task.rows[slot], task.rows[slot] + 1});
      for (Index place = places.begin; place < places.end; ++place) {
        frames.push_back(detector.selected()[place]);
        part.row_of.push_back(slot);
        if (!detector.monitor.empty()) part.monitor.push_back(detector.monitor[place]);
      }
    }
    part.frames = detector.stack.describe(frames);
  }
  Bytes bytes = to_wire(task);
  listing_seconds_ += watch.seconds();
  return bytes;
}

void RowLister::collect(ByteView result) {
  for (const BadFrame& bad : from_wire<std::vector<BadFrame>>(result)) {
    const auto text = inputs_.detectors[bad.detector].stack.name_frame(bad.frame) + ": " + bad.cause;
    if (!outline_.settings.skip_bad_frames) {
      throw Failed("{}. To go on without bad frames, add --resume --on-bad-frame skip", text);
    }
    if (++bad_frames_ <= named_bad_frames) observer_.notice("skipped " + text);
    if (bad_frames_ == named_bad_frames + 1)
      observer_.notice("skipped more frames: see /entry/frames/status");
  }
}

RowMaker::RowMaker(const Outline& outline, kernel::Engine& engine, Store store)
    : outline_(outline),
      engine_(engine),
      store_(std::move(store)),
      reader_(io::make_reader(outline.settings.read)) {}

void RowMaker::announce(ByteView task) {
  const Stopwatch watch;
  for (const RowTask::Part& part : tasks_.emplace_back(from_wire<RowTask>(task)).parts)
    reader_.push(part.frames);
  times_.read += watch.seconds();
}

Bytes RowMaker::perform(const Pulse& pulse) {
  const RowTask task = std::move(tasks_.front());
  tasks_.pop_front();
  bad_frames_.clear();
  // A row of one frame is stored with its batch. Summed rows are whole only when the task ends.
  const bool by_batch = !outline_.sums_frames;
  if (!by_batch) open_rows(task.rows);
  for (Index detector = 0; detector < std::ssize(task.parts); ++detector) {
    Index done = 0;
    for (io::Batch batch; !(batch = next_batch()).empty();) {
      if (by_batch) open_rows(std::span(task.rows).subspan(done, batch.frames.size()));
      add(task, detector, batch, done, by_batch ? done : 0, pulse);
      if (by_batch) close_rows();
      done += std::ssize(batch.frames);
      if (done < std::ssize(task.parts[detector].row_of)) pulse();
    }
  }
  if (!by_batch) close_rows();
  return to_wire(bad_frames_);
}

io::Batch RowMaker::next_batch() {
  const Stopwatch watch;
  const io::Batch batch = reader_.next();
  times_.read += watch.seconds();
  return batch;
}

void RowMaker::open_rows(std::span<const Index> rows) {
  const Stopwatch watch;
  labels_.clear();
  for (const Index row : rows) labels_.push_back({row, results::RowStatus::good});
  rows_.resize(rows.size() * outline_.row_bytes);
  engine_.begin(rows_);
  times_.integrate += watch.seconds();
}

void RowMaker::add(const RowTask& task, Index detector, const io::Batch& batch, Index first_frame,
                   Index first_row, const Pulse& pulse) {
  const Stopwatch watch;
  const RowTask::Part& part = task.parts[detector];
  uses_.clear();
  for (Index i = 0; i < std::ssize(batch.frames); ++i) {
    const double monitor = part.monitor.empty() ? 1 : part.monitor[first_frame + i];
    uses_.push_back({part.row_of[first_frame + i] - first_row, monitor});
    if (is_usable_monitor(monitor)) continue;
    batch.frames[i].bytes = nullptr;
    batch.frames[i].error = fmt::format("its monitor is {:g}", monitor);
  }
  engine_.integrate(detector, batch.frames, uses_, pulse);

  for (std::size_t i = 0; i < batch.frames.size(); ++i) {
    const Frame& frame = batch.frames[i];
    if (frame.error.empty()) continue;
    results::RowStatus& status = labels_[uses_[i].row].status;
    if (status == results::RowStatus::good) {
      status = is_usable_monitor(uses_[i].monitor) ? status_of(frame.fault) : results::RowStatus::bad_monitor;
    }
    if (std::ssize(bad_frames_) <= named_bad_frames)
      bad_frames_.push_back({detector, batch.numbers[i], frame.error});
  }
  times_.integrate += watch.seconds();
}

void RowMaker::close_rows() {
  Stopwatch watch;
  engine_.finish();
  times_.integrate += watch.lap();
  // Where a bad frame stops the run, its row stays unwritten, or a later merge would call the result whole.
  const auto is_left_out = [this](const results::RowLabel& label) {
    return label.status != results::RowStatus::good && !outline_.settings.skip_bad_frames;
  };
  for (auto from = labels_.begin(); from != labels_.end();) {
    const auto to = std::find_if(from, labels_.end(), is_left_out);
    const Index offset = (from - labels_.begin()) * outline_.row_bytes;
    if (from != to) store_({from, to}, ByteView(rows_).subspan(offset, (to - from) * outline_.row_bytes));
    from = std::find_if_not(to, labels_.end(), is_left_out);
  }
  times_.write += watch.lap();
}

}  // namespace ringfold::job
