#include "job/farm/policy.hpp"

#include <algorithm>

namespace ringfold::job {
namespace {

/// Long enough to make messages negligible, short enough that a kill or a stall wastes little.
constexpr double task_seconds = 0.25;

/// A task is at most this many times the worker's last: one timing may have been lucky.
constexpr Index growth = 4;

/// What is left is shared out so that every worker still gets about this many tasks.
constexpr Index tasks_left_per_worker = 3;

/// Buffered rows are lost to a kill, so a round is written this often even when memory would allow more.
constexpr double round_seconds = 5;

/// A worker that takes this many times the usual is slow, and not merely unlucky.
constexpr double slow_factor = 1.5;

constexpr double search_interval_seconds = 0.005;

/// How long a task of this expected length may take before a second worker tries it.
double allowance(double expected_seconds) { return 2 * expected_seconds + 0.05; }

}  // namespace

Policy::Policy(Work work, int workers) : work_(std::move(work)), workers_(workers) {
  std::erase_if(work_.todo, [](const Range& range) { return range.size() <= 0; });
  for (const Range& range : work_.todo) items_ += range.size();
  items_left_ = items_;
  if (work_.round_items > 0) work_.reissue = false;  // Two ranks must not write one row in one call.
  for (int worker = 0; worker < workers; ++worker) refile(worker);
}

std::optional<Policy::Assignment> Policy::assign(double now) {
  wake_rested(now);
  if (!idle_.empty()) {
    const int worker = *idle_.begin();
    auto task = fresh_task(workers_[worker], now);
    if (!task) task = overdue_task(now);
    return task ? std::optional(give(worker, *task, now)) : std::nullopt;
  }
  // The last tasks wait for whoever is free first, not in the queue of a worker that may be slow.
  const bool plenty_left = items_left_ > last_cut_ * (std::ssize(workers_) - 1);
  if (nothing_ahead_.empty() || !plenty_left) return std::nullopt;
  const int worker = *nothing_ahead_.begin();
  const auto task = fresh_task(workers_[worker], now);
  return task ? std::optional(give(worker, *task, now)) : std::nullopt;
}

bool Policy::complete(int worker, double seconds, double now) {
  Worker& state = workers_[worker];
  const Task task = state.tasks.front();
  state.tasks.pop_front();
  state.started = now;
  // Part of a batch takes about as long as a whole one.
  state.item_seconds =
      std::max(seconds, 1e-9) / static_cast<double>(std::max(task.items.size(), work_.batch));
  const Index memory = std::min(++tasks_timed_, std::max<Index>(10, std::ssize(workers_)));
  item_seconds_ += (state.item_seconds - item_seconds_) / static_cast<double>(memory);
  rest_if_too_slow(worker, now);
  refile(worker);
  if (open_.erase(task.id) == 0) return false;
  items_done_ += task.items.size();
  return true;
}

void Policy::retire(int worker) {
  Worker& state = workers_[worker];
  for (const Task& task : state.tasks) {
    const auto open = open_.find(task.id);
    if (open != open_.end() && --open->second.holders == 0) orphans_.push_back(task);
  }
  state.tasks.clear();
  state.retired = true;
  refile(worker);
}

bool Policy::round_due() const {
  return buffered_ > 0 && open_.empty() && (round_closing_ || items_left_ == 0);
}

void Policy::round_written() {
  for (Worker& worker : workers_) worker.buffered = 0;
  buffered_ = 0;
  round_closing_ = false;
}

// A job ends only when every worker has ended its batch, so a slow one must not begin a batch that would
// outlast the rest of the job. The rest is timed, in case the others turn out slower than expected.
void Policy::rest_if_too_slow(int worker, double now) {
  Worker& state = workers_[worker];
  const bool is_slow = state.item_seconds > slow_factor * item_seconds_;
  if (!work_.reissue || !is_slow || state.resting || 2 * (resting_.size() + 1) > workers_.size()) return;
  const Index held = state.tasks.empty() ? 0 : state.tasks.front().items.size();
  const double own_seconds = state.item_seconds * static_cast<double>(held + work_.batch);
  const Index in_tasks = items_ - items_done_ - items_left_;  // On average, half done.
  const Index share = (items_left_ + in_tasks / 2) / std::ssize(workers_) + work_.batch;
  if (own_seconds <= item_seconds_ * static_cast<double>(share)) return;
  state.resting = true;
  resting_.emplace(now + own_seconds, worker);
}

void Policy::wake_rested(double now) {
  while (!resting_.empty() && resting_.begin()->first <= now) {
    const int worker = resting_.extract(resting_.begin()).mapped();
    workers_[worker].resting = false;
    refile(worker);
  }
}

bool Policy::round_is_full(const Worker& worker, double now) const {
  if (buffered_ == 0) return false;
  const bool no_room = worker.buffered > 0 && worker.buffered + work_.batch > work_.round_items;
  return no_room || now - round_opened_ > round_seconds;
}

Index Policy::task_size(const Worker& worker) const {
  if (worker.item_seconds == 0) return work_.batch;
  Index size = std::min({work_.max_task, growth * std::max(worker.last_size, work_.batch),
                         static_cast<Index>(task_seconds / worker.item_seconds),
                         items_left_ / (tasks_left_per_worker * std::ssize(workers_))});
  if (work_.round_items > 0) size = std::min(size, work_.round_items - worker.buffered);
  return std::max(size - size % work_.batch, work_.batch);
}

Range Policy::cut(Index wanted) {
  Range& rest = work_.todo[next_range_];
  Index end = std::min(rest.begin + wanted, rest.end);
  if (work_.group_end) end = std::min(work_.group_end(end - 1), rest.end);
  const Range items{rest.begin, end};
  rest.begin = end;
  if (rest.size() == 0) ++next_range_;
  items_left_ -= items.size();
  last_cut_ = items.size();
  return items;
}

std::optional<Task> Policy::fresh_task(const Worker& worker, double now) {
  if (!orphans_.empty()) {
    const Task task = orphans_.front();
    orphans_.pop_front();
    open_.at(task.id).copied = now;
    ++reissued_;
    return task;
  }
  round_closing_ = round_closing_ || round_is_full(worker, now);
  if (items_left_ == 0 || round_closing_) return std::nullopt;
  const Task task{next_id_++, cut(task_size(worker))};
  open_.emplace(task.id, Open{});
  return task;
}

std::optional<Task> Policy::overdue_task(double now) {
  if (!work_.reissue || item_seconds_ == 0 || now < next_search_) return std::nullopt;
  const auto allowed = [&](const Task& task) {
    return allowance(item_seconds_ * static_cast<double>(std::max(task.items.size(), work_.batch)));
  };
  for (const Worker& worker : workers_) {
    if (worker.tasks.empty() || now - worker.started <= allowed(worker.tasks.front())) continue;
    for (const Task& task : worker.tasks) {
      const auto open = open_.find(task.id);
      if (open == open_.end() || now - open->second.copied <= allowed(task)) continue;
      open->second.copied = now;
      ++reissued_;
      return task;
    }
  }
  next_search_ = now + search_interval_seconds;
  return std::nullopt;
}

Policy::Assignment Policy::give(int worker, const Task& task, double now) {
  Worker& state = workers_[worker];
  if (state.tasks.empty()) state.started = now;
  state.tasks.push_back(task);
  state.last_size = task.items.size();
  ++open_.at(task.id).holders;
  if (work_.round_items > 0) {
    if (buffered_ == 0) round_opened_ = now;
    state.buffered += task.items.size();
    buffered_ += task.items.size();
  }
  refile(worker);
  return {worker, task};
}

void Policy::refile(int worker) {
  const Worker& state = workers_[worker];
  idle_.erase(worker);
  nothing_ahead_.erase(worker);
  if (state.retired || state.resting) return;
  if (state.tasks.empty()) idle_.insert(worker);
  if (state.tasks.size() == 1) nothing_ahead_.insert(worker);
}

}  // namespace ringfold::job
