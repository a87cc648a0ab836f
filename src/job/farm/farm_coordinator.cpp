// The farm on the root.
#include <algorithm>

#include "base/text.hpp"
#include "job/farm/farm_protocol.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job::protocol {
namespace {

/// The least time that a rank gets to answer the order to stop.
constexpr double least_grace_seconds = 5;

constexpr double roll_call_interval_seconds = 0.05;

class Coordinator {
 public:
  Coordinator(Team& team, const Farm& farm, const Observer& observer, FarmResult& result)
      : team_(team),
        farm_(farm),
        observer_(observer),
        result_(result),
        working_(std::min(team.size(), team.working_ranks)),
        first_worker_(root_works(working_) ? 0 : 1),
        policy_(farm.work, working_ - first_worker_),
        channel_(team.open_channel()),
        queue_(team, farm),
        peers_(team.size()) {
    result_.ranks.resize(team.size());
  }

  Order run() {
    double waiting_seconds = 0;
    while (serve(), !over()) {
      if (queue_.has_task()) {
        const Note note = queue_.do_next([this] { heartbeat(); });
        if (!over()) guarded([&] { hear(0, note); });
        idle_.reset();
      } else if (policy_.round_due()) {
        lead_round();
        idle_.reset();
      } else {
        const double before = elapsed();
        idle_.back_off();
        waiting_seconds += elapsed() - before;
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

  double elapsed() const { return team_.now() - start_; }
  bool over() const { return failure_ || policy_.finished(); }

  /// The first error is the cause; but an error says more than a signal does.
  void fail(const std::optional<Failure>& failure) {
    const bool more_telling = failure && failure_ && failure_->code == ExitCode::interrupted &&
                              failure->code != ExitCode::interrupted;
    if (!failure_ || more_telling) failure_ = failure;
  }
  void guarded(const std::function<void()>& step) { fail(attempt(step)); }

  void heartbeat() {
    serve();
    if (over()) throw Interrupted("the job is stopping");
  }

  void serve() {
    guarded([this] {
      read_messages();
      if (!over()) throw_if_stop_requested();
      if (!over()) call_roll();
      if (!over()) hand_out();
      if (!failure_) observer_.progress({policy_.items_done(), policy_.items(), elapsed()});
    });
  }

  void read_messages() {
    while (const auto message = team_.receive(channel_)) {
      idle_.reset();
      peers_[message->from].heard = clock_.seconds();
      hear(message->from, from_wire<Note>(message->bytes));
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
      if (!policy_.complete(rank - first_worker_, note.seconds, elapsed())) return;
      work.items += farm_.weigh ? farm_.weigh(note.items) : note.items.size();
      ++work.tasks;
      if (farm_.collect) farm_.collect(note.items, note.result);
    }
  }

  void hand_out() {
    while (const auto next = policy_.assign(elapsed())) {
      Order order{.kind = Order::Kind::task, .items = next->task.items};
      if (farm_.describe) order.task = farm_.describe(order.items);
      const int rank = next->worker + first_worker_;
      if (rank == 0) {
        queue_.take(std::move(order));
      } else {
        team_.send(channel_, rank, to_wire(order));
      }
    }
  }

  void tell_all(const Order& order) {
    const Bytes bytes = to_wire(order);
    for (int rank = 1; rank < team_.size(); ++rank) {
      if (peers_[rank].stage != Peer::Stage::stalled) team_.send(channel_, rank, bytes);
    }
  }

  void lead_round() {
    tell_all({.kind = Order::Kind::round});
    guarded([this] { write_round(team_, farm_); });
    policy_.round_written();
    for (Peer& peer : peers_) peer.heard = clock_.seconds();
  }

  /// A rank that has not answered the order to stop holds nothing that is still needed, unless its task is
  /// one that only it may do, so it gets less time than one that is working or flushing.
  double allowed_silence(const Peer& peer) const {
    const bool interrupted = failure_ && failure_->code == ExitCode::interrupted;
    if (peer.stage != Peer::Stage::told_to_stop || !(can_go_on_without_a_rank() || interrupted))
      return team_.timeout;
    return std::min(team_.timeout, std::max(least_grace_seconds, 3 * longest_task_seconds_));
  }

  bool can_go_on_without_a_rank() const { return farm_.work.reissue && farm_.work.round_items == 0; }

  void call_roll() {
    const double now = clock_.seconds();
    if (now - last_roll_call_ < roll_call_interval_seconds) return;
    last_roll_call_ = now;
    for (int rank = 1; rank < team_.size(); ++rank) {
      Peer& peer = peers_[rank];
      if (peer.stage == Peer::Stage::parted || peer.stage == Peer::Stage::stalled) continue;
      if (peer.stage == Peer::Stage::working && (rank >= working_ || !policy_.busy(rank - first_worker_)))
        peer.heard = now;
      if (now - peer.heard > allowed_silence(peer)) give_up_on(rank, now - peer.heard);
    }
    if (now - last_sign_of_life_ > team_.timeout / 2) {
      last_sign_of_life_ = now;
      tell_all({.kind = Order::Kind::alive});
    }
  }

  void give_up_on(int rank, double silence) {
    const auto what =
        fmt::format("{} has stalled: no word for {}", team_.name_of(rank), duration_text(silence));
    const bool last_worker = std::ssize(stalled_) + 1 == working_ - first_worker_;
    const bool must_fail = !failure_ && (!can_go_on_without_a_rank() || last_worker);
    if (must_fail || farm_.work.round_items > 0)
      team_.abort(what + ". Check that host, or raise --stall-timeout");
    peers_[rank].stage = Peer::Stage::stalled;
    result_.ranks[rank].stalled = true;
    stalled_.push_back(rank);
    if (rank < working_) policy_.retire(rank - first_worker_);
    team_.send(channel_, rank, to_wire(Order{.kind = Order::Kind::verdict, .stalled = {rank}}));
    observer_.notice(what + "; going on without it");
  }

  void stop_workers(double waiting_seconds) {
    tell_all({.kind = Order::Kind::stop});
    for (Peer& peer : peers_) {
      if (peer.stage == Peer::Stage::working) peer = {Peer::Stage::told_to_stop, clock_.seconds()};
    }
    hear(0, queue_.finish(waiting_seconds));
    const auto is_awaited = [](const Peer& peer) {
      return peer.stage != Peer::Stage::parted && peer.stage != Peer::Stage::stalled;
    };
    idle_.reset();
    while (std::any_of(peers_.begin(), peers_.end(), is_awaited)) {
      idle_.back_off();
      guarded([this] {
        read_messages();
        call_roll();
      });
    }
  }

  Order give_verdict() {
    result_.reissued = policy_.reissued();
    Order verdict{.kind = Order::Kind::verdict, .failure = failure_, .stalled = stalled_};
    tell_all(verdict);
    team_.flush(channel_, stalled_);
    return verdict;
  }

  Team& team_;
  const Farm& farm_;
  const Observer& observer_;
  FarmResult& result_;
  int working_;
  int first_worker_;  ///< The rank of the policy's worker 0.
  Policy policy_;
  int channel_;
  TaskQueue queue_;
  std::vector<Peer> peers_;
  std::vector<int> stalled_;
  std::optional<Failure> failure_;
  double start_ = team_.now();
  WakingClock clock_{team_};
  WakingClock idle_{team_};
  double longest_task_seconds_ = 0;
  double last_roll_call_ = 0;
  double last_sign_of_life_ = 0;
};

}  // namespace

Order coordinate(Team& team, const Farm& farm, const Observer& observer, FarmResult& result) {
  return Coordinator(team, farm, observer, result).run();
}

}  // namespace ringfold::job::protocol
