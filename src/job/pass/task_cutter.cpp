#include "job/pass/task_cutter.hpp"

#include <algorithm>
#include <bit>

namespace ringfold::job {
namespace {

/// A task lists its frames, so this many blocks of a row bound its memory.
constexpr Index longest_share = 256;

/// For the sums that all workers may send to the root at one time.
constexpr Index root_sums_budget = Index{1} << 30;

Index power_of_two_within(Index count) {
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max<Index>(count, 1))));
}

}  // namespace

TaskCutter::TaskCutter(const PassPlan& plan, const Source& source, int workers)
    : plan_(plan),
      source_(source),
      workers_(workers),
      per_row_(plan.order.cut.blocks_per_row()),
      items_(std::ssize(plan.order.rows) * per_row_) {
  const RowBlocks& cut = plan.order.cut;
  // The root finishes every row that is shared, which must not take longer than one rank needs for a row.
  const Index shared_rows = workers > 1 ? std::min(workers_, cut.frames_per_row) : 0;
  first_shared_row_ = std::max<Index>(std::ssize(plan.order.rows) - shared_rows, 0);
  // A chunk is decoded by each task that has frames in it.
  const Index chunk_blocks = ceil_div(plan.order.chunk_frames, cut.block_frames);
  const Index most_shares = std::max<Index>(root_sums_budget / std::max<Index>(plan.sums_bytes, 1), 1);
  const Index for_memory =
      workers_ > most_shares ? ceil_div(items_ - first_shared_row_ * per_row_, most_shares) : 1;
  least_blocks_ = power_of_two_within(2 * std::max(chunk_blocks, for_memory) - 1);
  most_blocks_ = std::max({longest_share, least_blocks_, power_of_two_within(32 * chunk_blocks)});
}

Work TaskCutter::work() const {
  Work work = plan_.work;
  work.todo = {{0, items_}};
  work.group_end = [this](Index item) { return end_of_task(item); };
  if (per_row_ == 1) return work;
  work.batch = 1;
  work.max_task = std::min(work.max_task * per_row_, longest_share);
  work.round_items *= per_row_;
  const std::vector<Index>& rows = plan_.order.rows;
  const auto last = std::max_element(rows.begin(), rows.end());
  if (last != rows.end()) {
    const Index first = (last - rows.begin()) * per_row_;
    work.todo = {{0, first + plan_.order.cut.blocks_in(*last)}, {first + per_row_, items_}};
  }
  return work;
}

// A share is a power of two of blocks, which add up to one sum. Shares shrink as the job goes on.
Index TaskCutter::end_of_task(Index last_item) const {
  const Index row = last_item / per_row_;
  const Index fair = power_of_two_within((items_ - last_item) / (3 * workers_));
  const Index share = row < first_shared_row_ ? most_blocks_ : std::clamp(fair, least_blocks_, most_blocks_);
  const Index end = (last_item % per_row_ / share + 1) * share;
  if (end < per_row_) return row * per_row_ + end;
  if (share < per_row_) return (row + 1) * per_row_;
  const std::vector<bool>& starts = plan_.order.group_starts;
  return (std::find(starts.begin() + row + 1, starts.end(), true) - starts.begin()) * per_row_;
}

std::span<const Index> TaskCutter::rows_of(Range items) const {
  const Index first = items.begin / per_row_;
  return std::span(plan_.order.rows).subspan(first, ceil_div(items.end, per_row_) - first);
}

RowTask TaskCutter::task_of(Range items) const {
  const std::span<const Index> rows = rows_of(items);
  const RowBlocks& cut = plan_.order.cut;
  return {.rows = {rows.begin(), rows.end()},
          .cut = cut,
          .first_begin = items.begin % per_row_ * cut.block_frames,
          .last_end = ((items.end - 1) % per_row_ + 1) * cut.block_frames};
}

Index TaskCutter::frames_in(Range items) const {
  Index frames = 0;
  if (per_row_ == 1) {
    for (const Index row : rows_of(items)) frames += source_.frames_in(row);
    return frames;
  }
  const RowTask task = task_of(items);
  for (Index slot = 0; slot < std::ssize(task.rows); ++slot) {
    const Index detectors = source_.frames_in(task.rows[slot]) / task.cut.places_of(task.rows[slot]).size();
    frames += detectors * task.places_of(slot).size();
  }
  return frames;
}

}  // namespace ringfold::job
