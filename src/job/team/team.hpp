// Who works on a job. A Team as it stands is this thread alone; ThreadTeam and mpi::MpiTeam have more ranks.
// Waiting ranks sleep, where MPI's own calls would burn a core each.
#pragma once

#include <limits>
#include <memory>
#include <type_traits>

#include "base/failure.hpp"
#include "base/wire.hpp"
#include "io/results/collective_writer.hpp"

namespace ringfold::job {

struct Message {
  int from = 0;
  Bytes bytes;
};

/// Where a rank runs.
struct Location {
  std::string host;
  std::vector<int> cpus{};
  int numa = 0;
  int l3 = 0;
  bool pinned = false;

  void fields(auto& visit) { visit(host, cpus, numa, l3, pinned); }
};

/// Read-only data that the ranks build together. Each block lies at an 8-byte boundary.
struct SharedBlocks {
  std::vector<ByteView> blocks;
  std::shared_ptr<void> storage;
  /// Collective. Without it, memory that processes share is held until they end.
  std::function<void()> release = [] {};
  bool private_copies = false;  ///< The ranks of this host could not share memory.
};

using MakeBlock = std::function<Bytes(Index block)>;

/// Rank 0 is the root. Every rank makes a collective call, and all make them in the same order.
class Team {
 public:
  Team() = default;
  Team(Team&&) = delete;
  virtual ~Team() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }

  /// Seconds of silence after which a rank counts as stalled.
  double timeout = default_stall_timeout;
  /// Only so many ranks get tasks, which lets a benchmark try fewer.
  int working_ranks = std::numeric_limits<int>::max();

  /// Collective. Runs `step` on every rank. If it throws on any, all throw the error of the lowest such rank.
  void together(const std::function<void()>& step);
  void barrier() {
    together([] {});
  }

  /// Collective. Runs `step` on the root, and gives every rank its result or its error.
  template <class Step>
  auto from_root(Step&& step) {
    using Result = std::invoke_result_t<Step>;
    if constexpr (std::is_void_v<Result>) {
      together([&] {
        if (is_root()) step();
      });
    } else {
      Result result{};
      from_root([&] { result = step(); });
      broadcast(result);
      return result;
    }
  }

  template <class T>
  void broadcast(T& value) {
    if (size() == 1) return;
    Bytes bytes = is_root() ? to_wire(value) : Bytes{};
    broadcast_bytes(bytes, 0);
    if (!is_root()) value = from_wire<T>(bytes);
  }

  /// Collective. Every rank's value, on the root; empty elsewhere.
  template <class T>
  std::vector<T> gather(const T& value) {
    std::vector<T> values;
    for (const Bytes& bytes : gather_bytes(to_wire(value))) values.push_back(from_wire<T>(bytes));
    return values;
  }

  template <class T>
  std::vector<T> all_gather(const T& value) {
    auto values = gather(value);
    broadcast(values);
    return values;
  }

  /// Collective. Every rank's value is added to the root's, in pairs and then pairs of pairs, so that no rank
  /// holds more than one other's.
  void add_up(const std::function<Bytes()>& own, const std::function<void(ByteView)>& add);

  /// Every rank opens its channels in the same order, and a message reaches only the matching one.
  int open_channel() { return ++channels_; }
  /// Neither of these blocks. Messages from one rank arrive in the order sent.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the teams that have other ranks keep the bytes.
  virtual void send(int /*channel*/, int /*to*/, Bytes /*bytes*/) {}
  virtual std::optional<Message> receive(int /*channel*/) { return std::nullopt; }
  /// Waits until the channel's messages have left, but for those to the ranks in `except`.
  virtual void flush(int /*channel*/, const std::vector<int>& /*except*/) {}
  virtual void broadcast_bytes(Bytes& bytes, int from);

  /// Seconds since some moment. The farm knows no other clock.
  virtual double now();
  virtual void sleep(double seconds);

  /// "rank 3 on node17", numbered as the launcher does.
  virtual std::string name_of(int rank) const { return fmt::format("rank {}", rank); }
  virtual Location location() const;
  virtual std::string mpi_version() const { return "none"; }
  /// This rank as a team of its own.
  virtual std::unique_ptr<Team> alone() const { return std::make_unique<Team>(); }

  /// Goes on without the `stalled` ranks, which call leave() instead. The others are renumbered.
  virtual void abandon(const std::vector<int>& /*stalled*/) {}
  /// These two never return. The second ends the job on all ranks, when they can no longer agree on anything.
  [[noreturn]] virtual void leave() { throw Failed("the job has gone on without this rank"); }
  [[noreturn]] virtual void abort(const std::string& message) { throw Failed(message); }
  /// For a step that may block for ever. Each use of a file starts the time again. `activity` completes "a
  /// rank has stalled while ...".
  virtual void within_timeout(const std::string& /*activity*/, const std::function<void()>& step) { step(); }

  /// Collective. Throws Refused as soon as it is plain that a node would need more than `room` bytes.
  virtual SharedBlocks share(Index count, const MakeBlock& make, Index room);
  /// Collective. Only MPI has one.
  virtual std::unique_ptr<results::CollectiveWriter> open_collective_writer(const results::Target& target);
  virtual bool writes_collectively() const { return false; }

  /// Fills in this rank's part of the `blocks` for share(). So many `teams` do the same within the room.
  void make_own_blocks(std::vector<Bytes>& blocks, const MakeBlock& make, Index room, Index teams = 1) const;
  /// Back and forth over the ranks, which evens out a cost that rises or falls along the blocks.
  int maker_of(Index block) const;
  void expect_room(Index bytes, Index room) const;

 protected:
  int rank_ = 0;
  int size_ = 1;

 private:
  std::vector<Bytes> gather_bytes(Bytes bytes);
  void receive_from(int channel, const std::vector<int>& senders, const std::function<void(Message&)>& take);

  int channels_ = 0;
};

/// A clock for time-outs. It skips long gaps between readings, so that a job which was suspended as a whole
/// does not wake to find all its ranks stalled.
class WakingClock {
 public:
  explicit WakingClock(Team& team) : team_(team), last_reading_(team.now()) {}
  double seconds();
  void reset() { seconds_ = 0, last_reading_ = team_.now(); }
  /// Between polls: briefly at first, and up to a millisecond as the wait grows.
  void back_off();

 private:
  Team& team_;
  double last_reading_;
  double seconds_ = 0;
};

}  // namespace ringfold::job
