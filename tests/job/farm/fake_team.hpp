// A team whose ranks run one at a time, on a clock of their own, so that a seed decides everything that
// happens.
#pragma once

#include <random>
#include <semaphore>
#include <thread>

#include "job/team/threads.hpp"

namespace ringfold::job {

/// Passes the turn to whichever rank wakes next.
class FakeWorld {
 public:
  FakeWorld(int ranks, unsigned seed) : random(seed), ranks_(ranks) {}

  std::mt19937 random;
  double time = 0;
  ThreadTeam::Post post;

  /// A rank that is `listening` also wakes soon after a message comes.
  void wait(int thread, double seconds, bool listening) {
    ranks_[thread].wakes = time + seconds;
    ranks_[thread].listening = listening;
    pass_turn();
    ranks_[thread].turn.acquire();
  }

  void notify(int thread) {
    Rank& rank = ranks_[thread];
    if (rank.listening)
      rank.wakes = std::min(rank.wakes, time + std::uniform_real_distribution(0.0, 0.02)(random));
  }

  /// Returns the error that ended the job, if one did.
  std::optional<Failure> run(const std::function<void(class FakeTeam&)>& body);

 private:
  struct Rank {
    double wakes = 0;
    bool listening = false;
    std::counting_semaphore<1> turn{0};
  };

  void pass_turn() {
    Rank& next = *std::min_element(ranks_.begin(), ranks_.end(),
                                   [](const Rank& a, const Rank& b) { return a.wakes < b.wakes; });
    if (next.wakes == HUGE_VAL) return;
    time = std::max(time, next.wakes);
    next.turn.release();
  }

  std::vector<Rank> ranks_;
};

class FakeTeam final : public ThreadTeam {
 public:
  FakeTeam(FakeWorld& world, int thread, int threads)
      : ThreadTeam(world.post, thread, threads), thread(thread), world_(world) {}

  const int thread;

  /// The rank is busy, and deaf, for so long.
  void work(double seconds) { world_.wait(thread, seconds, false); }

  double now() override { return world_.time; }
  void sleep(double /*seconds*/) override {
    ThreadTeam::sleep(0);
    world_.wait(thread, is_root() ? 0.05 : 0.9, true);
  }
  void send(int channel, int to, Bytes bytes) override {
    ThreadTeam::send(channel, to, std::move(bytes));
    world_.notify(thread_of(to));
  }

 private:
  FakeWorld& world_;
};

inline std::optional<Failure> FakeWorld::run(const std::function<void(FakeTeam&)>& body) {
  const int size = static_cast<int>(ranks_.size());
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int thread = 0; thread < size; ++thread) {
    threads.emplace_back([&, thread] {
      ranks_[thread].turn.acquire();
      FakeTeam team(*this, thread, size);
      team.run([&](Team&) { body(team); });
      ranks_[thread].wakes = HUGE_VAL;
      ranks_[thread].listening = false;
      pass_turn();
    });
  }
  pass_turn();
  threads.clear();
  return post.end;
}

}  // namespace ringfold::job
