// The farm on the root.
#include <algorithm>

#include "job/integrate/console.hpp"
#include "job/integrate/farm_protocol.hpp"
#include "mpi/mailbox.hpp"
#include "mpi/session.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job::protocol {
namespace {

/// The least time that a rank gets to answer the order to stop.
constexpr double least_grace_seconds = 5;

constexpr double roll_call_interval_seconds = 0.05;

class Coordinator {
 public:
  Coordinator(const mpi::Communicator& ranks, const Farm& farm, const Observer& observer, FarmResult& result)
      : ranks_(ranks),
        farm_(farm),
        observer_(observer),
        result_(result),
        first_worker_(root_works(ranks.size()) ? 0 : 1),
        policy_(farm.work, ranks.size() - first_worker_),
        mailbox_(ranks),
        desk_(farm),
        peers_(ranks.size()) {
    result_.ranks.resize(ranks.size());
  }

  Order run() {
    double waiting_seconds = 0;
    while (serve(), !over()) {
      if (desk_.has_task()) {
        const Note note = desk_.do_next([this] { pulse(); });
        if (!over()) guarded([&] { hear(0, note); });
        backoff_.reset();
      } else if (policy_.round_due()) {
        lead_round();
        backoff_.reset();
      } else {
        const Stopwatch watch;
        backoff_.sleep();
        waiting_seconds += watch.seconds();
      }
    }
    stop_workers(waiting_seconds);
    return give_verdict();
  }

 private:
  struct Peer {
    enum class Stage { working, told_to_stop, stopping, parted, stalled };
    Stage stage = Stage::working;
    double heard = 0;  ///< When it last spoke, or was last given a reason to.
  };

  bool over() const { return failure_ || policy_.finished(); }

  /// The first error is the cause; but an error says more than a signal does.
  void fail(const std::optional<mpi::Failure>& failure) {
    const bool more_telling = failure && failure_ && failure_->code == ExitCode::interrupted &&
                              failure->code != ExitCode::interrupted;
    if (!failure_ || more_telling) failure_ = failure;
  }
  void guarded(const std::function<void()>& step) { fail(mpi::attempt(step)); }

  void pulse() {
    serve();
    if (over()) throw Interrupted("the job is stopping");
  }

  void serve() {
    guarded([this] {
      read_mail();
      if (!over()) mpi::throw_if_stop_requested();
      if (!over()) call_roll();
      if (!over()) hand_out();
      if (!failure_) observer_.progress({policy_.items_done(), policy_.items(), watch_.seconds()});
    });
  }

  void read_mail() {
    while (const auto letter = mailbox_.receive()) {
      backoff_.reset();
      peers_[letter->from].heard = clock_.seconds();
      hear(letter->from, from_wire<Note>(letter->bytes));
    }
  }

  void hear(int rank, const Note& note) {
    Peer& peer = peers_[rank];
    RankWork& work = result_.ranks[rank];
    if (peer.stage == Peer::Stage::stalled) return;
    if (note.kind == Note::Kind::stopping) {
      peer.stage = Peer::Stage::stopping;
    } else if (note.kind == Note::Kind::parted) {
      peer.stage = Peer::Stage::parted;
      work.waiting_seconds = note.seconds;
      work.parting = note.result;
      fail(note.failure);
    } else if (note.kind == Note::Kind::failed && !policy_.finished()) {
      fail(note.failure);
    } else if (note.kind == Note::Kind::done) {
      longest_task_seconds_ = std::max(longest_task_seconds_, note.seconds);
      if (!policy_.complete(rank - first_worker_, note.seconds, watch_.seconds())) return;
      work.items += farm_.weigh ? farm_.weigh(note.items) : note.items.size();
      ++work.tasks;
      if (farm_.collect) farm_.collect(note.items, note.result);
    }
  }

  void hand_out() {
    while (const auto next = policy_.assign(watch_.seconds())) {
      Order order{.kind = Order::Kind::task, .items = next->task.items};
      if (farm_.describe) order.task = farm_.describe(order.items);
      const int rank = next->worker + first_worker_;
      if (rank == 0) {
        desk_.take(std::move(order));
      } else {
        mailbox_.send(rank, to_wire(order));
      }
    }
  }

  void tell_all(const Order& order) {
    const Bytes bytes = to_wire(order);
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      if (peers_[rank].stage != Peer::Stage::stalled) mailbox_.send(rank, bytes);
    }
  }

  void lead_round() {
    tell_all({.kind = Order::Kind::round});
    guarded([this] { write_round(ranks_, farm_); });
    policy_.round_written();
    for (Peer& peer : peers_) peer.heard = clock_.seconds();
  }

  /// A rank that has not answered the order to stop holds nothing that is still needed, unless its task is
  /// one that only it may do, so it gets less time than one that is working or flushing.
  double allowed_silence(const Peer& peer) const {
    const bool interrupted = failure_ && failure_->code == ExitCode::interrupted;
    if (peer.stage != Peer::Stage::told_to_stop || !(can_go_on_without_a_rank() || interrupted)) {
      return ranks_.patience();
    }
    return std::min(ranks_.patience(), std::max(least_grace_seconds, 3 * longest_task_seconds_));
  }

  bool can_go_on_without_a_rank() const { return farm_.work.reissue && farm_.work.round_items == 0; }

  void call_roll() {
    const double now = clock_.seconds();
    if (now - last_roll_call_ < roll_call_interval_seconds) return;
    last_roll_call_ = now;
    for (int rank = 1; rank < ranks_.size(); ++rank) {
      Peer& peer = peers_[rank];
      if (peer.stage == Peer::Stage::parted || peer.stage == Peer::Stage::stalled) continue;
      if (peer.stage == Peer::Stage::working && !policy_.busy(rank - first_worker_)) peer.heard = now;
      if (now - peer.heard > allowed_silence(peer)) give_up_on(rank, now - peer.heard);
    }
    if (now - last_sign_of_life_ > ranks_.patience() / 2) {
      last_sign_of_life_ = now;
      tell_all({.kind = Order::Kind::alive});
    }
  }

  void give_up_on(int rank, double silence) {
    const auto what =
        fmt::format("{} has stalled: no word for {}", ranks_.name_of(rank), duration_text(silence));
    const bool last_worker = std::ssize(stalled_) + 1 == ranks_.size() - first_worker_;
    const bool must_fail = !failure_ && (!can_go_on_without_a_rank() || last_worker);
    if (must_fail || farm_.work.round_items > 0) {
      mpi::abort_job(what + ". Check that host, or raise --stall-timeout");
    }
    peers_[rank].stage = Peer::Stage::stalled;
    result_.ranks[rank].stalled = true;
    stalled_.push_back(rank);
    policy_.retire(rank - first_worker_);
    mailbox_.send(rank, to_wire(Order{.kind = Order::Kind::verdict, .stalled = {rank}}));
    observer_.notice(what + "; going on without it");
  }

  void stop_workers(double waiting_seconds) {
    tell_all({.kind = Order::Kind::stop});
    for (Peer& peer : peers_) {
      if (peer.stage == Peer::Stage::working) peer = {Peer::Stage::told_to_stop, clock_.seconds()};
    }
    hear(0, desk_.finish(waiting_seconds));
    const auto is_awaited = [](const Peer& peer) {
      return peer.stage != Peer::Stage::parted && peer.stage != Peer::Stage::stalled;
    };
    backoff_.reset();
    while (std::any_of(peers_.begin(), peers_.end(), is_awaited)) {
      backoff_.sleep();
      guarded([this] {
        read_mail();
        call_roll();
      });
    }
  }

  Order give_verdict() {
    result_.reissued = policy_.reissued();
    Order verdict{.kind = Order::Kind::verdict, .failure = failure_, .stalled = stalled_};
    tell_all(verdict);
    mailbox_.flush(stalled_);
    return verdict;
  }

  const mpi::Communicator& ranks_;
  const Farm& farm_;
  const Observer& observer_;
  FarmResult& result_;
  int first_worker_;  ///< The rank of the policy's worker 0.
  Policy policy_;
  mpi::Mailbox mailbox_;
  Desk desk_;
  std::vector<Peer> peers_;
  std::vector<int> stalled_;
  std::optional<mpi::Failure> failure_;
  Stopwatch watch_;
  mpi::WakingClock clock_;
  mpi::Backoff backoff_;
  double longest_task_seconds_ = 0;
  double last_roll_call_ = 0;
  double last_sign_of_life_ = 0;
};

}  // namespace

Order coordinate(const mpi::Communicator& ranks, const Farm& farm, const Observer& observer,
                 FarmResult& result) {
  return Coordinator(ranks, farm, observer, result).run();
}

}  // namespace ringfold::job::protocol
