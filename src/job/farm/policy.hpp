// Who does which items, and when. A plain state machine: it is told the time and does no I/O, so the same
// code runs a job, the tests and the simulation.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "base/types.hpp"

namespace ringfold::job {

/// Items are whatever the caller counts: usually frames or rows, in the order in which they are best read.
struct Work {
  /// Ascending and disjoint. A resumed run has gaps.
  std::vector<Range> todo{};
  /// Tasks are multiples of this many items, where gaps and groups allow.
  Index batch = 1;
  /// Items that share a chunk form a group, which no task splits. Returns the end of the group that holds
  /// the item. Unset: every item is its own group.
  std::function<Index(Index item)> group_end{};
  /// The largest task, before it is rounded up to the end of a group.
  Index max_task = 4096;
  /// Whether an overdue task may go to a second worker. Doing a task twice must then be harmless.
  bool reissue = true;
  /// For collective writing: the items that a worker may buffer before all must write a round. 0: no rounds.
  Index round_items = 0;
};

struct Task {
  Index id = 0;
  Range items;

  void fields(auto& visit) { visit(id, items); }
};

/// Whether the rank that schedules also takes tasks. In a large job its core is better kept for answering.
constexpr bool root_works(int ranks) { return ranks <= 32; }

class Policy {
 public:
  struct Assignment {
    int worker = 0;
    Task task;
  };

  /// Workers are numbered from 0. Times are seconds since any fixed moment.
  Policy(Work work, int workers);

  /// The next task to send, if a worker has room for one. Call until there is none.
  std::optional<Assignment> assign(double now);

  /// The worker has finished its oldest task, in `seconds`. False if another worker finished it first.
  bool complete(int worker, double seconds, double now);

  /// The worker gets no more tasks, and those that it holds go to others.
  void retire(int worker);

  /// Whether all workers are idle and must write a round before the work can go on or end.
  bool round_due() const;
  void round_written();

  bool finished() const { return items_done_ == items_ && !round_due(); }
  bool busy(int worker) const { return !workers_[worker].tasks.empty(); }
  Index items() const { return items_; }
  Index items_done() const { return items_done_; }
  Index reissued() const { return reissued_; }

 private:
  struct Worker {
    std::deque<Task> tasks;  ///< The one in hand, then the one ahead.
    double started = 0;      ///< When it began the one in hand.
    double item_seconds = 0;
    Index last_size = 0;
    Index buffered = 0;
    bool resting = false;
    bool retired = false;
  };
  struct Open {
    int holders = 0;
    double copied = -std::numeric_limits<double>::infinity();
  };

  void rest_if_too_slow(int worker, double now);
  void wake_rested(double now);
  bool round_is_full(const Worker& worker, double now) const;
  Index task_size(const Worker& worker) const;
  Range cut(Index wanted);
  std::optional<Task> fresh_task(const Worker& worker, double now);
  std::optional<Task> overdue_task(double now);
  Assignment give(int worker, const Task& task, double now);
  void refile(int worker);

  Work work_;
  std::vector<Worker> workers_;
  std::set<int> idle_;
  std::set<int> nothing_ahead_;
  std::multimap<double, int> resting_;    ///< By when they wake.
  std::unordered_map<Index, Open> open_;  ///< Tasks given out and not yet finished, by id.
  std::deque<Task> orphans_;
  std::size_t next_range_ = 0;
  Index next_id_ = 0;
  Index items_ = 0;
  Index items_left_ = 0;  ///< In no task yet.
  Index items_done_ = 0;
  Index reissued_ = 0;
  Index tasks_timed_ = 0;
  Index last_cut_ = 0;
  Index buffered_ = 0;
  double round_opened_ = 0;
  bool round_closing_ = false;
  double item_seconds_ = 0;  ///< The mean of recent tasks, on all workers; 0 before the first.
  double next_search_ = 0;
};

}  // namespace ringfold::job
