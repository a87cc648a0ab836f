#include "job/team/team.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "io/results/lock.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job {

void Team::together(const std::function<void()>& step) {
  std::optional<Failure> failure = attempt(step);
  for (const auto& theirs : gather(failure)) {
    if (!failure) failure = theirs;
  }
  broadcast(failure);
  if (failure) failure->raise();
}

void Team::receive_from(int channel, const std::vector<int>& senders,
                        const std::function<void(Message&)>& take) {
  WakingClock waited(*this);
  for (std::set<int> awaited(senders.begin(), senders.end()); !awaited.empty();) {
    if (auto message = receive(channel)) {
      awaited.erase(message->from);
      take(*message);
      waited.reset();
    } else if (waited.seconds() > timeout) {
      abort(fmt::format("{} has stalled: no answer for {:g} s. Check that host, or raise --stall-timeout",
                        name_of(*awaited.begin()), timeout));
    } else {
      waited.back_off();
    }
  }
}

// Messages, not MPI_Gather, so that the root knows whom it is waiting for.
std::vector<Bytes> Team::gather_bytes(Bytes bytes) {
  const int channel = open_channel();
  if (!is_root()) {
    send(channel, 0, std::move(bytes));
    flush(channel, {});
    return {};
  }
  std::vector<Bytes> all(size());
  all[0] = std::move(bytes);
  std::vector<int> others(size() - 1);
  std::iota(others.begin(), others.end(), 1);
  receive_from(channel, others, [&](Message& message) { all[message.from] = std::move(message.bytes); });
  return all;
}

void Team::add_up(const std::function<Bytes()>& own, const std::function<void(ByteView)>& add) {
  for (int step = 1; step < size(); step *= 2) {
    const int channel = open_channel();
    if (rank() % (2 * step) == step) {
      send(channel, rank() - step, own());
      flush(channel, {});
    } else if (rank() % (2 * step) == 0 && rank() + step < size()) {
      receive_from(channel, {rank() + step}, [&](Message& message) { add(message.bytes); });
    }
    barrier();
  }
}

void Team::broadcast_bytes(Bytes& bytes, int from) {
  const int channel = open_channel();
  for (int to = 0; to < size() && rank() == from; ++to) {
    if (to != from) send(channel, to, bytes);
  }
  for (WakingClock waited(*this); rank() != from; waited.back_off()) {
    if (auto message = receive(channel)) return bytes.swap(message->bytes);
  }
}

double Team::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Team::sleep(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

Location Team::location() const { return {results::host_name()}; }

int Team::maker_of(Index block) const {
  const int place = static_cast<int>(block % (2 * Index{size()}));
  return place < size() ? place : 2 * size() - 1 - place;
}

void Team::expect_room(Index bytes, Index room) const {
  if (bytes <= room) return;
  throw Refused(
      "not enough memory on {}: the matrix needs about {} and {} is left; use fewer bins, --split no or "
      "fewer "
      "ranks on a node",
      location().host, size_text(bytes), size_text(room));
}

void Team::make_own_blocks(std::vector<Bytes>& blocks, const MakeBlock& make, Index room, Index teams) const {
  const Index count = std::ssize(blocks);
  for (Index block = 0, made = 0, bytes = 0; block < count; ++block) {
    if (maker_of(block) != rank()) continue;
    throw_if_stop_requested();
    blocks[block] = make(block);
    bytes += teams * std::ssize(blocks[block]);
    // Blocks differ in size, so the forecast counts only where it is far out.
    const Index forecast = bytes / ++made * count;
    if (bytes * std::min<Index>(size(), count) > room || forecast / 4 > room) expect_room(forecast, room);
  }
}

// The ranks are in one process here, so all fill the root's list.
SharedBlocks Team::share(Index count, const MakeBlock& make, Index room) {
  using List = std::shared_ptr<std::vector<Bytes>>;
  const List own = std::make_shared<std::vector<Bytes>>(count);
  const void* of_root = &own;
  broadcast(of_root);
  const List list = *static_cast<const List*>(of_root);
  together([&] { make_own_blocks(*list, make, room); });
  return {{list->begin(), list->end()}, list};
}

std::unique_ptr<results::CollectiveWriter> Team::open_collective_writer(const results::Target& /*target*/) {
  throw Refused("--write collective needs MPI, which this job runs without; use --write subfiles");
}

double WakingClock::seconds() {
  const double previous = std::exchange(last_reading_, team_.now());
  return seconds_ += std::min(last_reading_ - previous, 1.0);
}

void WakingClock::back_off() {
  // An answer from a rank that is listening comes sooner than the shortest sleep ends.
  constexpr double spin_seconds = 100e-6;
  const double waited = seconds();
  team_.sleep(waited < spin_seconds ? 0 : std::min(waited / 16, 1e-3));
}

}  // namespace ringfold::job
