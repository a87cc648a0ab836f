#include "job/pass/memory.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace ringfold::job {
namespace {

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

}  // namespace
}  // namespace ringfold::job
