// The real protocol of the farm, on one rank and on a fake team of up to 200.
#include "job/farm/farm.hpp"

#include <gmock/gmock.h>

#include <set>

#include "fake_team.hpp"

namespace ringfold::job {
namespace {

TEST(Farm, TasksAreAnnouncedAheadAndDoneInThatOrder) {
  Team alone;
  std::vector<Index> announced;
  std::vector<Index> collected;
  Farm farm;
  farm.work.todo = {{0, 2}, {7, 8}};
  farm.work.max_task = 1;
  farm.describe = [](Range items) { return to_wire(10 * items.begin); };
  farm.prefetch = [&](ByteView task) { announced.push_back(from_wire<Index>(task)); };
  farm.perform = [&](Range, ByteView task, const Heartbeat&) {
    EXPECT_EQ(announced.size(), std::min<std::size_t>(collected.size() + 2, 3));
    return to_wire(from_wire<Index>(task) + 1);
  };
  farm.collect = [&](Range, ByteView result) { collected.push_back(from_wire<Index>(result)); };
  EXPECT_EQ(run_farm(alone, farm, {}).ranks.at(0).items, 3);
  EXPECT_EQ(announced, (std::vector<Index>{0, 10, 70}));
  EXPECT_EQ(collected, (std::vector<Index>{1, 11, 71}));
}

TEST(Farm, AnErrorKeepsItsKindAndTheRankStillFinishes) {
  Team alone;
  int tasks = 0;
  int finishes = 0;
  Farm farm;
  farm.work.todo = {{0, 100}};
  farm.perform = [&](Range, ByteView, const Heartbeat&) -> Bytes { throw Refused("task {}", ++tasks); };
  farm.finish = [&] { return to_wire(++finishes); };
  EXPECT_THROW(run_farm(alone, farm, {}), Refused);
  EXPECT_EQ(tasks, 1);
  EXPECT_EQ(finishes, 1);
}

struct Scenario {
  int ranks = 1;
  unsigned seed = 0;
  Index round_items = 0;
  bool reissue = true;
  std::set<int> stalling{};  ///< These go silent in their first task.
  Index failing_item = -1;

  Index items() const { return 12 * Index{ranks}; }
};

struct Outcome {
  std::vector<int> collected;  ///< How often each item was.
  std::vector<int> written;    ///< In a round.
  std::vector<std::string> errors;
  std::vector<int> sizes_afterwards;
  std::vector<std::pair<double, Index>> history;
  Notices notices;
  std::optional<Failure> end;
};

Outcome play(const Scenario& scenario) {
  Outcome outcome;
  outcome.collected.resize(scenario.items());
  outcome.written.resize(scenario.items());
  FakeWorld world(scenario.ranks, scenario.seed);
  outcome.end = world.run([&](FakeTeam& team) {
    team.timeout = 10;
    const double pace = std::lognormal_distribution(-3.0, 0.7)(world.random);
    std::vector<Index> buffered;
    Farm farm;
    farm.work = {.todo = {{0, scenario.items()}},
                 .batch = 2,
                 .group_end = {},
                 .reissue = scenario.reissue,
                 .round_items = scenario.round_items};
    farm.describe = [](Range items) { return to_wire(items.begin); };
    farm.perform = [&](Range items, ByteView task, const Heartbeat& heartbeat) {
      if (scenario.stalling.contains(team.thread)) team.work(100);
      for (Index item = items.begin; item < items.end; ++item) {
        team.work(pace * std::uniform_real_distribution(0.5, 2.0)(world.random));
        if (item == scenario.failing_item) throw Refused("item {}", item);
        buffered.push_back(item);
        heartbeat();
      }
      return to_wire(from_wire<Index>(task));
    };
    farm.collect = [&](Range items, ByteView result) {
      EXPECT_EQ(from_wire<Index>(result), items.begin);
      for (Index item = items.begin; item < items.end; ++item) ++outcome.collected[item];
      outcome.history.emplace_back(team.now(), items.begin);
    };
    farm.write_round = [&] {
      for (const Index item : std::exchange(buffered, {})) ++outcome.written[item];
    };
    const auto failure = attempt(
        [&] { run_farm(team, farm, {[&](const std::string& text) { outcome.notices.push_back(text); }}); });
    if (failure) outcome.errors.push_back(failure->message);
    const auto everyone = team.all_gather(1);
    outcome.sizes_afterwards.push_back(static_cast<int>(everyone.size()));
  });
  return outcome;
}

using testing::Each;
using testing::HasSubstr;
using testing::SizeIs;

class FakeFarm : public testing::TestWithParam<int> {
 protected:
  static std::vector<Scenario> scenarios() {
    std::vector<Scenario> all;
    for (unsigned seed = 0; seed < (GetParam() > 50 ? 1U : 4U); ++seed) all.push_back({GetParam(), seed});
    return all;
  }
};

TEST_P(FakeFarm, EveryItemIsCollectedOnce) {
  for (const Scenario& scenario : scenarios()) {
    const Outcome outcome = play(scenario);
    EXPECT_FALSE(outcome.end);
    EXPECT_THAT(outcome.errors, SizeIs(0));
    EXPECT_THAT(outcome.collected, Each(1));
  }
}

TEST_P(FakeFarm, RoundsWriteEveryItemOnce) {
  for (Scenario scenario : scenarios()) {
    scenario.round_items = 6;
    EXPECT_THAT(play(scenario).written, Each(1));
  }
}

TEST_P(FakeFarm, StalledRanksAreNamedAndLeftBehind) {
  for (Scenario scenario : scenarios()) {
    scenario.stalling = {1, scenario.ranks - 1};
    const Outcome outcome = play(scenario);
    EXPECT_FALSE(outcome.end);
    EXPECT_THAT(outcome.collected, Each(1));
    EXPECT_THAT(outcome.notices, testing::AllOf(SizeIs(2), Each(HasSubstr("has stalled"))));
    EXPECT_THAT(outcome.sizes_afterwards,
                testing::AllOf(SizeIs(scenario.ranks - 2), Each(scenario.ranks - 2)));
  }
}

TEST_P(FakeFarm, AStallEndsAJobWhoseTasksMayNotBeDoneTwice) {
  for (Scenario scenario : scenarios()) {
    scenario.stalling = {2};
    scenario.reissue = false;
    EXPECT_THAT(play(scenario).end.value_or(Failure{}).message, HasSubstr("rank 2 has stalled"));
  }
}

TEST_P(FakeFarm, AnErrorReachesEveryRankAndLeavesTheTeamWhole) {
  for (Scenario scenario : scenarios()) {
    scenario.failing_item = scenario.items() / 2 + scenario.seed;
    const Outcome outcome = play(scenario);
    EXPECT_THAT(outcome.errors,
                testing::AllOf(SizeIs(scenario.ranks), Each(fmt::format("item {}", scenario.failing_item))));
    EXPECT_THAT(outcome.sizes_afterwards, Each(scenario.ranks));
    EXPECT_EQ(outcome.collected[scenario.failing_item], 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Ranks, FakeFarm, testing::Values(3, 8, 33, 200));

TEST(Farm, AStalledRootIsNamedByAWorker) {
  EXPECT_THAT(play({.ranks = 4, .stalling = {0}}).end.value_or(Failure{}).message,
              HasSubstr("rank 0, which hands out"));
}

TEST(Farm, TheSeedDecidesAllThatHappensOnTheFakeTeam) {
  EXPECT_EQ(play({20, 1}).history, play({20, 1}).history);
  EXPECT_NE(play({20, 1}).history, play({20, 2}).history);
}

TEST(Team, AddsUpOnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 5, 8}) {
    run_threads(threads, [threads](Team& team) {
      int sum = team.rank() + 1;
      team.add_up([&] { return to_wire(sum); }, [&](ByteView other) { sum += from_wire<int>(other); });
      EXPECT_EQ(team.from_root([&] { return sum; }), threads * (threads + 1) / 2);
    });
  }
}

}  // namespace
}  // namespace ringfold::job
