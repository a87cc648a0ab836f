// The farm on every rank but the root.
#include <algorithm>

#include "job/farm/farm_protocol.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job::protocol {
namespace {

class Worker {
 public:
  Worker(Team& team, const Farm& farm)
      : team_(team), farm_(farm), channel_(team.open_channel()), queue_(team, farm) {}

  Order run() {
    const double start = team_.now();
    double busy_seconds = 0;
    while (listen(), !told_to_stop_) {
      const double before = team_.now();
      if (round_due_) {
        round_due_ = false;
        attempt([&] { write_round(team_, farm_); });  // The root has the same error, and acts on it.
      } else if (queue_.has_task() && !failed_) {
        report(queue_.do_next([this] { heartbeat(); }));
      } else {
        wait();
        continue;
      }
      busy_seconds += team_.now() - before;
      idle_.reset();
    }
    say({.kind = Note::Kind::stopping});
    say(queue_.finish(team_.now() - start - busy_seconds));
    idle_.reset();
    while (listen(), !verdict_) wait();
    team_.flush(channel_, {});
    return std::move(*verdict_);
  }

 private:
  void say(const Note& note) {
    team_.send(channel_, 0, to_wire(note));
    last_spoke_ = team_.now();
  }

  void report(const Note& note) {
    if (!failed_ && !told_to_stop_) say(note);
    failed_ = failed_ || note.failure.has_value();
  }

  void listen() {
    auto failure = attempt([this] {
      while (!verdict_) {
        const auto message = team_.receive(channel_);
        if (!message) break;
        idle_.reset();
        obey(from_wire<Order>(message->bytes));
      }
    });
    if (!failure && !failed_) failure = attempt(throw_if_stop_requested);
    if (failure) report({.kind = Note::Kind::failed, .failure = failure});
  }

  void obey(Order order) {
    if (order.kind == Order::Kind::task && !failed_) {
      queue_.take(std::move(order));
    } else if (order.kind == Order::Kind::round) {
      round_due_ = true;
    } else if (order.kind == Order::Kind::stop) {
      told_to_stop_ = true;
    } else if (order.kind == Order::Kind::verdict) {
      if (std::count(order.stalled.begin(), order.stalled.end(), team_.rank()) > 0) team_.leave();
      verdict_ = std::move(order);
    }
  }

  void heartbeat() {
    listen();
    if (failed_ || told_to_stop_) throw Interrupted("the job is stopping");
    if (team_.now() - last_spoke_ > std::min(1.0, team_.timeout / 4)) say({.kind = Note::Kind::alive});
  }

  void wait() {
    // The root may be held up by the same file system as the others, and it is the one that should speak.
    const double allowed = 2 * team_.timeout + (team_.rank() == 1 ? 10 : 15);
    if (idle_.seconds() > allowed) {
      team_.abort(
          fmt::format("{}, which hands out the work, has stalled: no word for {:g} s. Check that host, or "
                      "raise --stall-timeout",
                      team_.name_of(0), allowed));
    }
    idle_.back_off();
  }

  Team& team_;
  const Farm& farm_;
  int channel_;
  TaskQueue queue_;
  WakingClock idle_{team_};
  double last_spoke_ = team_.now();
  bool round_due_ = false;
  bool failed_ = false;
  bool told_to_stop_ = false;
  std::optional<Order> verdict_;
};

}  // namespace

Order work(Team& team, const Farm& farm) { return Worker(team, farm).run(); }

}  // namespace ringfold::job::protocol
