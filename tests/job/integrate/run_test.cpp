// What can be tried on one rank. tests/cli has the rest.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "job/integrate/console.hpp"
#include "job/integrate/farm.hpp"
#include "job/integrate/memory.hpp"

namespace ringfold::job {
namespace {

TEST(Console, ALogGetsFewPlainLines) {
  std::ostringstream log;
  const Observer observer = console_observer(log, false, "frames");
  for (Index tenth = 0; tenth <= 120; ++tenth)
    observer.progress({20 * tenth, 2400, static_cast<double>(tenth) / 10});
  observer.progress({2400, 2400, 12.1});
  EXPECT_EQ(log.str(),
            "1000/2400 frames (41%), 200 frames/s, 7 s left\n"
            "2000/2400 frames (83%), 200 frames/s, 2 s left\n"
            "2400/2400 frames (100%), 200 frames/s, 0 s left\n");
}

TEST(Console, ANoticeClearsTheBarFirst) {
  std::ostringstream screen;
  const Observer observer = console_observer(screen, true, "frames");
  observer.progress({250, 1000, 100});
  observer.notice("look");
  EXPECT_EQ(screen.str(),
            "\r[######..................] 250/1000 frames (25%), 2.5 frames/s, 5 min 00 s left\033[K"
            "\r\033[Kringfold: note: look\n");
}

TEST(Console, FiguresRoundIntoTheNextUnit) {
  EXPECT_EQ(duration_text(0.416), "0.42 s");
  EXPECT_EQ(duration_text(59.7), "1 min 00 s");
  EXPECT_EQ(duration_text(2 * 3600 + 5 * 60), "2 h 05 min");
  EXPECT_EQ(size_text(512), "512 B");
  EXPECT_EQ(size_text(999'800), "1.0 MB");
}

class Memory : public testing::Test {
 protected:
  void SetUp() override { put("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  std::string root_ = fmt::format("{}ringfold-memory-{}", testing::TempDir(), getpid());
};

TEST_F(Memory, WithoutLimitsItIsWhatTheSystemHasFree) { EXPECT_EQ(available_memory(root_), 8000 * 1024); }

TEST_F(Memory, AJobsLimitHoldsForItsStepsAndItsPageCacheIsFree) {
  put("/proc/self/cgroup", "0::/job/step\n");
  put("/sys/fs/cgroup/job/step/memory.max", "max\n");
  put("/sys/fs/cgroup/job/memory.max", "5000\n");
  put("/sys/fs/cgroup/job/memory.stat", "anon 1200\nfile 3000\n");
  EXPECT_EQ(available_memory(root_), 5000 - 1200);
}

TEST_F(Memory, TheFirstVersionOfControlGroupsIsReadToo) {
  put("/proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n");
  put("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
  put("/sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 2000\n");
  EXPECT_EQ(available_memory(root_), 7000 - 2000);
}

TEST(Farm, TasksAreAnnouncedAheadAndDoneInThatOrder) {
  mpi::Communicator alone;
  std::vector<Index> announced;
  std::vector<Index> collected;
  Farm farm;
  farm.work.todo = {{0, 2}, {7, 8}};
  farm.work.max_task = 1;
  farm.describe = [](Range items) { return to_wire(10 * items.begin); };
  farm.prefetch = [&](ByteView task) { announced.push_back(from_wire<Index>(task)); };
  farm.perform = [&](Range, ByteView task, const Pulse&) {
    EXPECT_EQ(announced.size(), std::min<std::size_t>(collected.size() + 2, 3));
    return to_wire(from_wire<Index>(task) + 1);
  };
  farm.collect = [&](Range, ByteView result) { collected.push_back(from_wire<Index>(result)); };
  EXPECT_EQ(run_farm(alone, farm, {}).ranks.at(0).items, 3);
  EXPECT_EQ(announced, (std::vector<Index>{0, 10, 70}));
  EXPECT_EQ(collected, (std::vector<Index>{1, 11, 71}));
}

TEST(Farm, AnErrorKeepsItsKindAndTheRankStillFinishes) {
  mpi::Communicator alone;
  int tasks = 0;
  int finishes = 0;
  Farm farm;
  farm.work.todo = {{0, 100}};
  farm.perform = [&](Range, ByteView, const Pulse&) -> Bytes { throw Refused("task {}", ++tasks); };
  farm.finish = [&] { return to_wire(++finishes); };
  EXPECT_THROW(run_farm(alone, farm, {}), Refused);
  EXPECT_EQ(tasks, 1);
  EXPECT_EQ(finishes, 1);
}

}  // namespace
}  // namespace ringfold::job
