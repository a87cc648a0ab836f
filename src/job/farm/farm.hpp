// The task farm under every parallel command: the root describes tasks, any rank does them, and small
// results come back. It looks after progress, signals, errors and stalled ranks.
#pragma once

#include "job/farm/policy.hpp"
#include "job/team/team.hpp"

namespace ringfold::job {

/// Only `work` and `perform` are required. Any of the functions may throw.
struct Farm {
  // Used on the root.
  Work work;
  /// What a worker needs to know of these items.
  std::function<Bytes(Range items)> describe;
  /// What the items count for in RankWork::items, where that is not their number.
  std::function<Index(Range items)> weigh;
  /// Takes what `perform` returned: once for each task, in any order.
  std::function<void(Range items, ByteView result)> collect;

  // Used on every rank.
  /// Announces every task, in order, before its `perform`: if it can, from a heartbeat of the task before, so
  /// that reading overlaps computing.
  std::function<void(ByteView task)> prefetch;
  std::function<Bytes(Range items, ByteView task, const Heartbeat& heartbeat)> perform;
  /// With `work.round_items`: called on all ranks at once, so it may be collective. The last round follows
  /// the last task.
  std::function<void()> write_round;
  /// Called once when the rank's work is over, after an error or a signal too. Must not be collective. What
  /// it returns reaches the root as RankWork::parting.
  std::function<Bytes()> finish;
};

struct RankWork {
  Index items = 0;  ///< Of the tasks that this rank was the first to finish.
  Index tasks = 0;
  double waiting_seconds = 0;
  bool stalled = false;  ///< The job went on without it.
  Bytes parting;
};

struct FarmResult {
  std::vector<RankWork> ranks;  ///< On the root; numbered as they were when the farm began.
  Index reissued = 0;
};

/// Collective. An error on any rank, or a signal (Interrupted), stops all and is thrown on all; the
/// team stays usable.
///
/// A rank that is silent for longer than `team.timeout`, or for some seconds when nothing else is left
/// to wait for, is reported. With `work.reissue` and no rounds it is then dropped from the team and the job
/// goes on. Otherwise the job fails.
FarmResult run_farm(Team& team, const Farm& farm, const Observer& observer);

}  // namespace ringfold::job
