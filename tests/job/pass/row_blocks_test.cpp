#include "job/pass/row_blocks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "job/pass/task_cutter.hpp"

namespace ringfold::job {
namespace {

/// In pairs, then in pairs of pairs.
double pairwise(std::vector<double> values) {
  while (values.size() > 1) {
    std::vector<double> sums;
    for (std::size_t i = 0; i < values.size(); i += 2)
      sums.push_back(i + 1 < values.size() ? values[i] + values[i + 1] : values[i]);
    values = sums;
  }
  return values[0];
}

TEST(BlockAdder, GivesThePairwiseSumHoweverTheBlocksAreSharedOut) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Index blocks = 1 + static_cast<Index>(random() % 40);
    const Index detectors = 1 + static_cast<Index>(random() % 5);
    const RowBlocks cut{.frames_per_row = blocks, .block_frames = 1};
    std::vector<BlockSum> leaves;
    std::vector<double> of_detectors;
    for (Index detector = 0; detector < detectors; ++detector) {
      std::vector<double> values;
      for (Index block = 0; block < blocks; ++block) {
        values.push_back(std::exp(std::uniform_real_distribution(-5.0, 5.0)(random)));
        leaves.push_back(empty_block(cut, 7, block, detector, detectors));
        leaves.back().sums = {values.back()};
      }
      of_detectors.push_back(pairwise(values));
    }
    std::shuffle(leaves.begin(), leaves.end(), random);
    std::vector<BlockAdder> ranks(1 + random() % 3);
    std::vector<BlockSum> whole;
    for (const BlockSum& leaf : leaves) {
      if (auto sum = ranks[random() % ranks.size()].add(leaf)) whole.push_back(*sum);
    }
    BlockAdder root;
    for (BlockAdder& rank : ranks) {
      for (const BlockSum& part : rank.take_rest()) {
        if (auto sum = root.add(part)) whole.push_back(*sum);
      }
    }
    ASSERT_EQ(whole.size(), 1);
    EXPECT_EQ(whole[0].sums, Sums{pairwise(of_detectors)});
    EXPECT_TRUE(root.take_rest().empty());
  }
}

TEST(BlockAdder, HoldsFewSumsWhileTheFirstBlockIsLate) {
  const RowBlocks cut{.frames_per_row = 16 * 4096};
  BlockAdder adder;
  for (Index block = 1; block < 4096; ++block) ASSERT_FALSE(adder.add(empty_block(cut, 0, block, 0, 1)));
  EXPECT_EQ(adder.take_rest().size(), 12);
}

class OneDetector final : public Source {
 public:
  explicit OneDetector(RowBlocks cut) : cut_(cut) {}
  void describe(RowTask&) override {}
  Index frames_in(Index row) const override { return cut_.places_of(row).size(); }
  void announce(ByteView) override {}
  io::Batch next() override { return {}; }

 private:
  RowBlocks cut_;
};

/// The places of each task's frames, for workers that are all equally fast.
std::vector<std::vector<Range>> tasks_for(RowBlocks cut, int workers, Index chunk_frames = 1) {
  PassPlan plan;
  plan.order.rows.resize(ceil_div(cut.frames, cut.frames_per_row));
  std::iota(plan.order.rows.begin(), plan.order.rows.end(), 0);
  plan.order.group_starts.assign(plan.order.rows.size(), true);
  plan.order.cut = cut;
  plan.order.chunk_frames = chunk_frames;
  const OneDetector source(cut);
  const TaskCutter cutter(plan, source, workers);
  Policy policy(cutter.work(), workers);
  std::vector<std::vector<Range>> tasks;
  while (!policy.finished()) {
    std::vector<Policy::Assignment> given;
    while (const auto next = policy.assign(0)) given.push_back(*next);
    for (const auto& [worker, task] : given) {
      const RowTask rows = cutter.task_of(task.items);
      tasks.emplace_back();
      for (Index slot = 0; slot < std::ssize(rows.rows); ++slot) tasks.back().push_back(rows.places_of(slot));
      EXPECT_EQ(cutter.frames_in(task.items), tasks.back().back().end - tasks.back().front().begin);
      policy.complete(worker, 0.01 * static_cast<double>(task.items.size()), 0);
    }
  }
  return tasks;
}

TEST(TaskCutter, GivesEveryFrameOnceAndCutsOnlyBetweenBlocks) {
  std::mt19937_64 random(2);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int trial = 0; trial < 200; ++trial) {
    const Index frames = up_to(3000);
    const RowBlocks cut{frames, up_to(trial % 2 == 0 ? frames : std::min<Index>(frames, 50)), up_to(16)};
    Index next = 0;
    for (const auto& task : tasks_for(cut, static_cast<int>(up_to(20)), up_to(40))) {
      for (const Range places : task) {
        ASSERT_EQ(places.begin, next);
        ASSERT_GT(places.size(), 0);
        ASSERT_EQ(places.begin % cut.frames_per_row % cut.block_frames, 0);
        next = places.end;
      }
    }
    ASSERT_EQ(next, frames);
  }
}

TEST(TaskCutter, SharesOneRowAmongAllRanks) { EXPECT_EQ(tasks_for({50, 50, 1}, 50).size(), 50); }

TEST(TaskCutter, KeepsTheTasksOfALongRowShort) {
  for (const auto& task : tasks_for({1'000'000, 1'000'000}, 1)) EXPECT_LE(task[0].size(), 2 * 4096);
}

TEST(TaskCutter, LeavesRowsWholeWhileThereAreEnough) {
  Index parts = 0;
  for (const auto& task : tasks_for({100'000, 100}, 8)) parts += std::ssize(task);
  EXPECT_LE(parts, 1000 + 8 * 6);
}

TEST(TaskCutter, GivesNoTaskLessThanAChunk) {
  for (const auto& task : tasks_for({4096, 4096}, 64, 256)) EXPECT_EQ(task[0].size() % 256, 0);
}

}  // namespace
}  // namespace ringfold::job
