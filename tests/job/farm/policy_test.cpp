#include "job/farm/policy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace ringfold::job {
namespace {

Work frames(Index count) {
  Work work;
  work.todo = {{0, count}};
  work.batch = 16;
  return work;
}

/// Holds what the workers would hold, and finishes tasks in whatever order a test asks for.
struct Crew {
  Crew(const Work& work, int workers) : policy(work, workers), held(workers) { hand_out(); }

  void hand_out() {
    while (const auto next = policy.assign(now)) {
      held[next->worker].push_back(next->task.items);
      given.push_back(next->task.items);
    }
  }

  bool finish(int worker, double item_seconds = 0.001) {
    const double seconds = item_seconds * static_cast<double>(held[worker].front().size());
    held[worker].pop_front();
    now += seconds / static_cast<double>(held.size());
    const bool first = policy.complete(worker, seconds, now);
    hand_out();
    return first;
  }

  void finish_all(int worker) {
    while (!held[worker].empty()) finish(worker);
  }

  Policy policy;
  std::vector<std::deque<Range>> held;
  std::vector<Range> given;
  double now = 0;
};

TEST(Policy, NoWorkIsFinishedAtOnce) {
  const Crew crew(frames(0), 3);
  EXPECT_TRUE(crew.policy.finished());
  EXPECT_TRUE(crew.given.empty());
}

TEST(Policy, EveryWorkerGetsOneTaskBeforeAnyGetsTwo) {
  const Crew crew(frames(3 * 16), 3);
  for (const auto& tasks : crew.held) EXPECT_EQ(tasks.size(), 1U);
}

TEST(Policy, WorkersHoldOneTaskAhead) {
  const Crew crew(frames(10000), 3);
  for (const auto& tasks : crew.held) EXPECT_EQ(tasks.size(), 2U);
}

TEST(Policy, TasksGrowToAQuarterOfASecondAndShrinkToOneBatch) {
  Crew crew(frames(16 * 1000), 2);
  for (int turn = 0; !crew.policy.finished(); ++turn) {
    if (!crew.held[turn % 2].empty()) crew.finish(turn % 2);
  }
  Index largest = 0;
  for (const Range& task : crew.given) {
    EXPECT_EQ(task.size() % 16, 0);
    largest = std::max(largest, task.size());
  }
  EXPECT_EQ(largest, 250 / 16 * 16);
  EXPECT_EQ(crew.given.front().size(), 16);
  EXPECT_EQ(crew.given.back().size(), 16);
}

TEST(Policy, AStalledWorkersTasksMoveOnlyWhenTheQueueIsEmpty) {
  Crew crew(frames(16 * 1000), 2);
  const std::vector<Range> stuck(crew.held[1].begin(), crew.held[1].end());
  crew.finish_all(0);
  ASSERT_TRUE(crew.policy.finished());
  EXPECT_EQ(std::vector(crew.given.end() - 2, crew.given.end()), stuck);
  EXPECT_EQ(crew.policy.reissued(), 2);
  EXPECT_FALSE(crew.finish(1));
  EXPECT_EQ(crew.policy.items_done(), 16 * 1000);
}

TEST(Policy, ATaskThatIsOnTimeIsNotCopied) {
  Crew crew(frames(32), 2);
  crew.finish(0);
  EXPECT_TRUE(crew.held[0].empty());
  crew.now += 1;
  crew.hand_out();
  EXPECT_EQ(crew.held[0], crew.held[1]);
}

TEST(Policy, ASlowWorkerSitsOutTheEndUnlessTheEndDoesNotCome) {
  Crew crew(frames(16 * 5), 3);
  crew.finish(0);
  crew.finish(2, 0.01);
  EXPECT_TRUE(crew.held[2].empty());
  crew.now += 16 * 0.01;
  crew.hand_out();
  ASSERT_FALSE(crew.held[2].empty());
  EXPECT_EQ(crew.held[2].front(), (Range{64, 80}));
}

TEST(Policy, WithoutReissueNoTaskIsCopied) {
  Work work = frames(16 * 1000);
  work.reissue = false;
  Crew crew(work, 2);
  crew.finish_all(0);
  EXPECT_EQ(crew.policy.items_done(), 16 * 998);
}

TEST(Policy, ARetiredWorkersTasksGoFirst) {
  Crew crew(frames(10000), 2);
  const Range lost = crew.held[1].front();
  crew.policy.retire(1);
  crew.finish(0);
  EXPECT_EQ(crew.held[0].back(), lost);
  crew.finish_all(0);
  EXPECT_TRUE(crew.policy.finished());
  EXPECT_EQ(crew.held[1].size(), 2U);
}

TEST(Policy, ARoundIsWrittenEveryFewSecondsEvenWithRoomToSpare) {
  Work work = frames(100000);
  work.round_items = 100000;
  Crew crew(work, 1);
  crew.finish_all(0);
  EXPECT_TRUE(crew.policy.round_due());
  EXPECT_NEAR(crew.now, 5.5, 0.5);
}

TEST(Policy, AnyJobGivesEachItemOnceInWholeGroupsWithinItsRounds) {
  std::mt19937 random(7);
  const auto up_to = [&](Index most) { return std::uniform_int_distribution<Index>(1, most)(random); };
  for (int trial = 0; trial < 300; ++trial) {
    const Index group = up_to(2) == 1 ? 1 : up_to(50);
    Work work;
    work.batch = up_to(16);
    work.reissue = false;
    work.round_items = up_to(2) == 1 ? 0 : 16 + up_to(200);
    work.group_end = [group](Index item) { return (item / group + 1) * group; };
    std::vector<Index> wanted;
    for (Index end = 0, gaps = up_to(5); gaps > 0; --gaps) {
      const Index begin = end + up_to(40);
      end = begin + up_to(900);
      work.todo.push_back({begin, end});
      for (Index item = begin; item < end; ++item) wanted.push_back(item);
    }

    const auto workers = static_cast<int>(up_to(9));
    Crew crew(work, workers);
    std::vector<Index> buffered(workers);
    while (!crew.policy.finished()) {
      const auto worker = static_cast<int>(up_to(workers) - 1);
      if (crew.policy.round_due()) {
        for (const auto& tasks : crew.held) ASSERT_TRUE(tasks.empty());
        buffered.assign(workers, 0);
        crew.policy.round_written();
        crew.hand_out();
      } else if (!crew.held[worker].empty()) {
        if (work.round_items > 0) buffered[worker] += crew.held[worker].front().size();
        ASSERT_LT(buffered[worker], work.round_items + group);
        ASSERT_TRUE(crew.finish(worker));
      }
    }
    EXPECT_EQ(buffered, std::vector<Index>(workers, 0));

    std::vector<Index> given;
    for (const Range& task : crew.given) {
      const bool ends_a_range = !std::binary_search(wanted.begin(), wanted.end(), task.end);
      EXPECT_TRUE(ends_a_range || task.end % group == 0);
      for (Index item = task.begin; item < task.end; ++item) given.push_back(item);
    }
    EXPECT_EQ(given, wanted);
  }
}

}  // namespace
}  // namespace ringfold::job
