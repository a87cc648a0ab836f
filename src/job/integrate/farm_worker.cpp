// The farm on every rank but the root.
#include <unistd.h>

#include <algorithm>

#include "job/integrate/farm_protocol.hpp"
#include "mpi/mailbox.hpp"
#include "mpi/session.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job::protocol {
namespace {

class Worker {
 public:
  Worker(const mpi::Communicator& ranks, const Farm& farm)
      : ranks_(ranks), farm_(farm), mailbox_(ranks), desk_(farm) {}

  Order run() {
    const Stopwatch whole;
    double busy_seconds = 0;
    while (listen(), !told_to_stop_) {
      const Stopwatch watch;
      if (round_due_) {
        round_due_ = false;
        mpi::attempt([&] { write_round(ranks_, farm_); });  // The root has the same error, and acts on it.
      } else if (desk_.has_task() && !failed_) {
        report(desk_.do_next([this] { pulse(); }));
      } else {
        wait();
        continue;
      }
      busy_seconds += watch.seconds();
      backoff_.reset();
    }
    say({.kind = Note::Kind::stopping});
    say(desk_.finish(whole.seconds() - busy_seconds));
    backoff_.reset();
    while (listen(), !verdict_) wait();
    mailbox_.flush();
    return std::move(*verdict_);
  }

 private:
  void say(const Note& note) {
    mailbox_.send(0, to_wire(note));
    since_speaking_.lap();
  }

  void report(const Note& note) {
    if (!failed_ && !told_to_stop_) say(note);
    failed_ = failed_ || note.failure.has_value();
  }

  void listen() {
    auto failure = mpi::attempt([this] {
      while (!verdict_) {
        const auto letter = mailbox_.receive();
        if (!letter) break;
        backoff_.reset();
        obey(from_wire<Order>(letter->bytes));
      }
    });
    if (!failure && !failed_) failure = mpi::attempt(mpi::throw_if_stop_requested);
    if (failure) report({.kind = Note::Kind::failed, .failure = failure});
  }

  void obey(Order order) {
    if (order.kind == Order::Kind::task && !failed_) {
      desk_.take(std::move(order));
    } else if (order.kind == Order::Kind::round) {
      round_due_ = true;
    } else if (order.kind == Order::Kind::stop) {
      told_to_stop_ = true;
    } else if (order.kind == Order::Kind::verdict) {
      // The job has gone on without this rank, which must not touch its files again. The root will end it.
      while (std::count(order.stalled.begin(), order.stalled.end(), ranks_.rank()) > 0) pause();
      verdict_ = std::move(order);
    }
  }

  void pulse() {
    listen();
    if (failed_ || told_to_stop_) throw Interrupted("the job is stopping");
    if (since_speaking_.seconds() > std::min(1.0, ranks_.patience() / 4)) say({.kind = Note::Kind::alive});
  }

  void wait() {
    // The root may be held up by the same file system as the others, and it is the one that should speak.
    const double allowed = 2 * ranks_.patience() + (ranks_.rank() == 1 ? 10 : 15);
    if (backoff_.seconds() > allowed) {
      mpi::abort_job(
          fmt::format("{}, which hands out the work, has stalled: no word for {:g} s. Check that host, or "
                      "raise --stall-timeout",
                      ranks_.name_of(0), allowed));
    }
    backoff_.sleep();
  }

  const mpi::Communicator& ranks_;
  const Farm& farm_;
  mpi::Mailbox mailbox_;
  Desk desk_;
  mpi::Backoff backoff_;
  Stopwatch since_speaking_;
  bool round_due_ = false;
  bool failed_ = false;
  bool told_to_stop_ = false;
  std::optional<Order> verdict_;
};

}  // namespace

Order work(const mpi::Communicator& ranks, const Farm& farm) { return Worker(ranks, farm).run(); }

}  // namespace ringfold::job::protocol
