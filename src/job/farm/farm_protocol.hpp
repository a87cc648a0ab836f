// What the ranks of a farm say to each other. Private to the farm.
//
//   root:    task ... (round) ... stop            verdict
//   worker:      done ...              stopping parted
#pragma once

#include <deque>

#include "job/farm/farm.hpp"

namespace ringfold::job::protocol {

/// From the root.
struct Order {
  enum class Kind : std::uint8_t { task, round, stop, verdict, alive };

  Kind kind = Kind::alive;
  Range items{};
  Bytes task{};
  std::optional<Failure> failure{};  ///< With the verdict, like `stalled`.
  std::vector<int> stalled{};

  void fields(auto& visit) { visit(kind, items, task, failure, stalled); }
};

/// To the root.
struct Note {
  enum class Kind : std::uint8_t { done, failed, stopping, parted, alive };

  Kind kind = Kind::alive;
  Range items{};
  double seconds = 0;  ///< Done: of the task. Parted: of waiting.
  Bytes result{};
  std::optional<Failure> failure{};

  void fields(auto& visit) { visit(kind, items, seconds, result, failure); }
};

/// The tasks that one rank holds, be it the root or another.
class TaskQueue {
 public:
  TaskQueue(Team& team, const Farm& farm) : team_(team), farm_(farm) {}

  bool has_task() const { return !tasks_.empty(); }
  void take(Order task);
  /// Returns a note of the kind done or failed.
  Note do_next(const Heartbeat& heartbeat);
  /// Returns the note of parting.
  Note finish(double waiting_seconds);

 private:
  Team& team_;
  const Farm& farm_;
  std::deque<Order> tasks_;
};

void write_round(Team& team, const Farm& farm);

/// Each returns the verdict.
Order coordinate(Team& team, const Farm& farm, const Observer& observer, FarmResult& result);
Order work(Team& team, const Farm& farm);

}  // namespace ringfold::job::protocol
