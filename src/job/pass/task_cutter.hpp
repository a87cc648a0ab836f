// What the pass's tasks are made of, and where they may end. Private to the pass, and for the root.
#pragma once

#include "job/pass/pass.hpp"

namespace ringfold::job {

/// The farm's items are blocks, row after row in the plan's order. A row of few frames is one item.
class TaskCutter {
 public:
  /// Both are borrowed for as long as this or its work() lives.
  TaskCutter(const PassPlan& plan, const Source& source, int workers);

  Work work() const;
  /// Those that have a block among the items.
  std::span<const Index> rows_of(Range items) const;
  /// Without its parts.
  RowTask task_of(Range items) const;
  Index frames_in(Range items) const;

 private:
  Index end_of_task(Index last_item) const;

  const PassPlan& plan_;
  const Source& source_;
  Index workers_;
  Index per_row_;  ///< Items.
  Index items_;
  Index first_shared_row_ = 0;  ///< In the order. Those before it are split only if they are very long.
  Index least_blocks_ = 1;      ///< In a task's share of a row.
  Index most_blocks_ = 1;
};

}  // namespace ringfold::job
