#include "job/pass/row_maker.hpp"

#include "base/checksum.hpp"
#include "base/stopwatch.hpp"

namespace ringfold::job {
namespace {

using results::RowLabel;
using results::RowStatus;

RowStatus status_of(Fault fault) {
  if (fault == Fault::missing) return RowStatus::missing;
  return fault == Fault::unreadable ? RowStatus::unreadable : RowStatus::corrupt;
}

}  // namespace

void timed(double& seconds, const std::function<void()>& step) {
  const Stopwatch watch;
  step();
  seconds += watch.seconds();
}

void RowMaker::announce(ByteView task) {
  for (const RowTask::Part& part : tasks_.emplace_back(from_wire<RowTask>(task)).parts)
    timed(times.read, [&] { source_.announce(part.frames); });
}

TaskOutcome RowMaker::perform(const Heartbeat& heartbeat) {
  const RowTask task = std::move(tasks_.front());
  tasks_.pop_front();
  const bool sums_frames = task.parts.size() > 1 || task.cut.frames_per_row > 1;
  for (Index detector = 0; detector < std::ssize(task.parts); ++detector) {
    Step step{task, detector};
    while (timed(times.read, [&] { step.batch = source_.next(); }), !step.batch.empty()) {
      in_batch_ = true;
      if (sums_frames) {
        make_blocks(step, heartbeat);
      } else {
        make_rows(step, heartbeat);
      }
      in_batch_ = false;
      make_whole_rows();
      step.first_frame += std::ssize(step.batch.frames);
      if (step.first_frame < std::ssize(task.parts[detector].row_of)) heartbeat();
    }
  }
  return {std::exchange(bad_frames_, {}), own_.take_rest()};
}

void RowMaker::make_rows(const Step& step, const Heartbeat& heartbeat) {
  labels_.clear();
  uses_.clear();
  for (Index i = 0; i < std::ssize(step.batch.frames); ++i) {
    labels_.push_back({step.task.rows[step.first_frame + i]});
    uses_.push_back({i});
  }
  open_rows();
  add(step, heartbeat);
  close_rows();
}

// To the consumer, each block of the batch is an open row.
void RowMaker::make_blocks(const Step& step, const Heartbeat& heartbeat) {
  const RowTask& task = step.task;
  std::vector<BlockSum> blocks;
  const bool goes_on = begun_.has_value();
  if (goes_on) blocks.push_back(*std::exchange(begun_, std::nullopt));
  bool in_block = goes_on;
  uses_.clear();
  for (Index i = 0; i < std::ssize(step.batch.frames); ++i) {
    const Index slot = task.parts[step.detector].row_of[step.first_frame + i];
    if (places_left_.size() == 0) places_left_ = task.places_of(slot);
    const Index row = task.rows[slot];
    const Index in_row = places_left_.begin++ - task.cut.places_of(row).begin;
    if (!in_block) {
      blocks.push_back(
          empty_block(task.cut, row, in_row / task.cut.block_frames, step.detector, std::ssize(task.parts)));
    }
    uses_.push_back({std::ssize(blocks) - 1});
    in_block = places_left_.size() > 0 && (in_row + 1) % task.cut.block_frames != 0;
  }

  labels_.clear();
  for (const BlockSum& block : blocks) labels_.push_back(block.label);
  open_rows();
  if (goes_on) consumer_.put_sums(0, std::move(blocks[0].sums));
  add(step, heartbeat);
  timed(times.integrate, [&] {
    for (Index place = 0; place < std::ssize(blocks); ++place) {
      BlockSum& block = blocks[place];
      block.label = labels_[place];
      block.sums = consumer_.take_sums(place);
      if (in_block && &block == &blocks.back()) {
        begun_ = std::move(block);
      } else if (auto whole = own_.add(std::move(block))) {
        whole_.push_back(std::move(*whole));
      }
    }
  });
}

void RowMaker::add_shared(std::vector<BlockSum> sums) {
  for (BlockSum& sum : sums) {
    if (auto whole = shared_.add(std::move(sum))) whole_.push_back(std::move(*whole));
  }
  if (!in_batch_) make_whole_rows();
}

void RowMaker::make_whole_rows() {
  if (whole_.empty()) return;
  std::vector<BlockSum> rows = std::exchange(whole_, {});
  labels_.clear();
  for (const BlockSum& row : rows) labels_.push_back(row.label);
  open_rows();
  for (Index place = 0; place < std::ssize(rows); ++place) {
    if (labels_[place].status == RowStatus::good) consumer_.put_sums(place, std::move(rows[place].sums));
  }
  close_rows();
}

void RowMaker::open_rows() {
  rows_.clear();
  for (const RowLabel& label : labels_) rows_.push_back(label.row);
  timed(times.integrate, [&] { consumer_.open_rows(rows_); });
}

void RowMaker::add(const Step& step, const Heartbeat& heartbeat) {
  const Stopwatch watch;
  const RowTask::Part& part = step.task.parts[step.detector];
  const io::Batch& batch = step.batch;
  for (Index i = 0; i < std::ssize(batch.frames) && !part.monitor.empty(); ++i) {
    const double monitor = uses_[i].monitor = part.monitor[step.first_frame + i];
    if (is_usable_monitor(monitor, part.monitor_range)) continue;
    batch.frames[i].bytes = nullptr;
    batch.frames[i].error = "its monitor is " + bad_monitor_text(monitor);
  }
  for (Index i = 0; i < std::ssize(batch.frames) && !part.placements.empty(); ++i)
    uses_[i].placement = &part.placements[step.first_frame + i];
  consumer_.add(step.detector, batch.frames, uses_, heartbeat);
  for (Index i = 0; i < std::ssize(batch.frames) && !part.uses.empty(); ++i)
    labels_[uses_[i].row].content +=
        mix_hash(source_.content(i), step.detector, part.uses[step.first_frame + i]);
  source_.confirm(batch);

  for (std::size_t i = 0; i < batch.frames.size(); ++i) {
    const Frame& frame = batch.frames[i];
    RowLabel& label = labels_[uses_[i].row];
    if (frame.error.empty() || label.status != RowStatus::good) continue;
    label.status = !skip_                                                    ? RowStatus::pending
                   : is_usable_monitor(uses_[i].monitor, part.monitor_range) ? status_of(frame.fault)
                                                                             : RowStatus::bad_monitor;
    // The root names one frame of a row, so another block of the same row need not be reported.
    if (!bad_frames_.empty() && bad_frames_.back().label.row == label.row) continue;
    bad_frames_.push_back({step.detector, batch.numbers[i], label, frame.error});
  }
  times.integrate += watch.seconds();
}

void RowMaker::close_rows() {
  timed(times.integrate, [&] { consumer_.close_rows(); });
  timed(times.write, [&] { consumer_.store(labels_); });
}

}  // namespace ringfold::job
