#include "simulation.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <utility>

namespace ringfold::scaling {
namespace {

/// How long a rank with nothing to do sleeps, at the traffic of a busy job.
constexpr double poll_seconds = 250e-6;

/// As in the real farm, ranks look at their mail only between batches.
class Simulation {
 public:
  explicit Simulation(const Scenario& scenario)
      : scenario_(scenario),
        first_worker_(job::root_works(scenario.ranks) ? 0 : 1),
        policy_(scenario.work(), scenario.ranks - first_worker_),
        ranks_(scenario.ranks) {}

  Outcome run() {
    at(0, [this] { serve(); });
    while (!policy_.finished()) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    // The order to stop, two answers and the verdict pass between the root and every rank.
    double end = now_ + 2 * scenario_.serve_seconds * (scenario_.ranks - 1);
    for (const Rank& rank : ranks_) end = std::max(end, rank.busy_until + scenario_.latency_seconds);
    return {end, tasks_, policy_.reissued()};
  }

 private:
  struct Rank {
    std::deque<Index> tasks;  ///< The items left in each.
    double task_started = -1;
    double busy_until = 0;
    double looking_up = 0;  ///< For tasks that have come since its last batch began.
    bool working = false;
  };
  struct Done {
    int rank;
    double seconds;
  };

  void at(double time, std::function<void()> event) { events_.emplace(time, std::move(event)); }

  void serve() {
    for (const Done& done : std::exchange(inbox_, {}))
      policy_.complete(done.rank - first_worker_, done.seconds, now_);
    double time = now_;
    while (const auto next = policy_.assign(now_)) {
      const int rank = next->worker + first_worker_;
      const Index items = next->task.items.size();
      time += scenario_.serve_seconds + scenario_.list_seconds * static_cast<double>(items);
      ++tasks_;
      if (rank == 0) {
        queue(ranks_[0], items);
      } else {
        at(time + scenario_.latency_seconds, [this, rank, items] { deliver(rank, items); });
      }
    }
    if (ranks_[0].tasks.empty()) {
      at(time + poll_seconds, [this] { serve(); });
    } else {
      at(time, [this] { start_batch(0); });
    }
  }

  void queue(Rank& rank, Index items) const {
    rank.tasks.push_back(items);
    rank.looking_up +=
        scenario_.look_up_task_seconds + scenario_.look_up_item_seconds * static_cast<double>(items);
  }

  void deliver(int number, Index items) {
    Rank& rank = ranks_[number];
    queue(rank, items);
    if (!std::exchange(rank.working, true)) at(now_ + poll_seconds, [this, number] { start_batch(number); });
  }

  /// A batch is read as it is computed, and the file system serves batches in the order in which they start.
  double end_of_batch(int rank, Index items) {
    const double luck = 1 + scenario_.jitter * std::uniform_real_distribution(-1.0, 1.0)(random_);
    const auto count = static_cast<double>(items);
    if (scenario_.bandwidth > 0) {
      storage_free_ = std::max(storage_free_, now_) + count * scenario_.item_bytes / scenario_.bandwidth;
    }
    return std::max(storage_free_,
                    now_ + count * scenario_.item_seconds * scenario_.slowdown_of(rank) * luck);
  }

  void start_batch(int number) {
    Rank& rank = ranks_[number];
    if (rank.task_started < 0) rank.task_started = now_;
    const Index items = std::min(rank.tasks.front(), scenario_.batch);
    rank.tasks.front() -= items;
    rank.busy_until = end_of_batch(number, items) + std::exchange(rank.looking_up, 0);
    at(rank.busy_until, [this, number] { finish_batch(number); });
  }

  void finish_batch(int number) {
    Rank& rank = ranks_[number];
    if (rank.tasks.front() == 0) {
      rank.tasks.pop_front();
      const Done done{number, now_ - std::exchange(rank.task_started, -1)};
      if (number == 0) {
        inbox_.push_back(done);
      } else {
        at(now_ + scenario_.latency_seconds, [this, done] { inbox_.push_back(done); });
      }
    }
    rank.working = !rank.tasks.empty();
    if (number == 0) {
      serve();
    } else if (rank.working) {
      start_batch(number);
    }
  }

  const Scenario& scenario_;
  int first_worker_;
  job::Policy policy_;
  std::vector<Rank> ranks_;
  std::multimap<double, std::function<void()>> events_;
  std::vector<Done> inbox_;
  std::mt19937_64 random_{1};
  double now_ = 0;
  double storage_free_ = 0;
  Index tasks_ = 0;
};

}  // namespace

job::Work Scenario::work() const {
  job::Work work;
  work.todo = {{0, items}};
  work.batch = batch;
  work.max_task = max_task;
  work.reissue = reissue;
  return work;
}

double Scenario::slowdown_of(int rank) const {
  if (slow_ranks == 0 || rank == 0) return 1;
  const int spacing = std::max((ranks - 1) / slow_ranks, 1);
  return rank % spacing == 0 && rank / spacing <= slow_ranks ? slowdown : 1;
}

double Scenario::ideal_seconds() const {
  double speed = 0;
  for (int rank = 0; rank < ranks; ++rank) speed += 1 / slowdown_of(rank);
  return static_cast<double>(items) * item_seconds / speed;
}

Outcome simulate(const Scenario& scenario) { return Simulation(scenario).run(); }

}  // namespace ringfold::scaling
