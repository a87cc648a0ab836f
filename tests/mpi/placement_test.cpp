#include "mpi/placement.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <set>

namespace ringfold::mpi {
namespace {

/// Two sockets of eight L3 caches with four cores each. As on Linux, CPUs n and n + 64 share a core.
std::vector<Cpu> two_sockets() {
  std::vector<Cpu> cpus;
  for (int core = 0; core < 64; ++core) {
    for (const int id : {core, core + 64}) cpus.push_back({id, core, core / 4, core / 32});
  }
  return cpus;
}

std::vector<int> cpus(int begin, int end) {
  std::vector<int> ids(end - begin);
  std::iota(ids.begin(), ids.end(), begin);
  return ids;
}

std::vector<Seat> unbound(int ranks) { return choose_seats(two_sockets(), std::vector(ranks, cpus(0, 128))); }

TEST(Placement, AnyNumberOfRanksIsSpreadEvenlyOverDomainsAndCaches) {
  for (int ranks = 1; ranks <= 64; ++ranks) {
    std::map<int, int> on_domain;
    std::map<int, int> on_cache;
    std::set<int> used;
    for (const Seat& seat : unbound(ranks)) {
      ASSERT_EQ(seat.cpus, (std::vector{seat.cpus[0], seat.cpus[0] + 64}));
      EXPECT_TRUE(used.insert(seat.cpus[0]).second);
      EXPECT_EQ(seat.numa, seat.cpus[0] / 32);
      ++on_domain[seat.numa];
      ++on_cache[seat.cpus[0] / 4];
    }
    for (int domain = 0; domain < 2; ++domain) EXPECT_LE(on_domain[domain], ceil_div(ranks, 2));
    for (int cache = 0; cache < 16; ++cache) EXPECT_LE(on_cache[cache], ceil_div(ranks, 16));
  }
}

TEST(Placement, RanksThatOutnumberTheCoresGetAThreadEach) {
  std::set<int> used;
  for (const Seat& seat : unbound(128)) {
    ASSERT_EQ(seat.cpus.size(), 1U);
    used.insert(seat.cpus[0]);
  }
  EXPECT_EQ(used.size(), 128U);
}

TEST(Placement, EachRankStaysInsideItsOwnSet) {
  const auto seats = choose_seats(two_sockets(), {cpus(32, 64), cpus(32, 64), cpus(0, 32)});
  EXPECT_EQ(seats[0].cpus, std::vector{32});
  EXPECT_EQ(seats[1].cpus, std::vector{36});
  EXPECT_EQ(seats[2].cpus, std::vector{0});
}

TEST(Placement, ARankWithAChoiceLeavesAnotherItsOnlyCore) {
  const auto seats = choose_seats(two_sockets(), {{0, 1}, {0}});
  EXPECT_EQ(seats[0].cpus, std::vector{1});
  EXPECT_EQ(seats[1].cpus, std::vector{0});
}

TEST(Placement, TooManyRanksShareEvenly) {
  std::map<int, int> on_cpu;
  for (const Seat& seat : choose_seats(two_sockets(), std::vector(6, std::vector{5, 9})))
    ++on_cpu[seat.cpus.at(0)];
  EXPECT_EQ(on_cpu, (std::map<int, int>{{5, 3}, {9, 3}}));
}

}  // namespace
}  // namespace ringfold::mpi
