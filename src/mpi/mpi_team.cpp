#include "mpi/mpi_team.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <future>
#include <map>
#include <thread>

#include "base/file_calls.hpp"
#include "mpi/session.hpp"

namespace ringfold::mpi {
namespace {

/// Every MPI has the tags up to 32767. Tag 0 is kept for abandon().
int tag_of(int channel) { return 1 + channel % 32767; }

bool is_complete(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

bool contains(const std::vector<int>& ranks, int rank) {
  return std::find(ranks.begin(), ranks.end(), rank) != ranks.end();
}

}  // namespace

void MpiTeam::adopt(MPI_Comm handle) {
  handle_ = handle;
  if (handle == MPI_COMM_NULL) return;
  MPI_Comm_rank(handle, &rank_);
  MPI_Comm_size(handle, &size_);
}

// Freeing is collective in name only: it waits for no other rank.
MpiTeam::~MpiTeam() {
  forget_transfers();
  if (handle_ != MPI_COMM_NULL && is_running()) MPI_Comm_free(&handle_);
}

// MPI may still touch the buffer of a transfer with a stalled rank, so it has to outlive the team.
void MpiTeam::forget_transfers() {
  static std::list<Transfer> unfinished;
  unfinished.splice(unfinished.end(), outgoing_);
  unfinished.splice(unfinished.end(), incoming_);
}

MPI_Comm MpiTeam::native() const {
  start();
  return handle_ != MPI_COMM_NULL ? handle_ : MPI_COMM_SELF;
}

std::unique_ptr<MpiTeam> MpiTeam::part(const std::function<void(MPI_Comm*)>& split) {
  MPI_Comm handle = MPI_COMM_NULL;
  if (size() > 1) {
    barrier();
    within_timeout("ranks were forming groups", [&] { split(&handle); });
  }
  auto team = std::make_unique<MpiTeam>(handle);
  team->timeout = timeout;
  return team;
}

std::unique_ptr<MpiTeam> MpiTeam::node() {
  return part([&](MPI_Comm* made) {
    MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, made);
  });
}

std::unique_ptr<MpiTeam> MpiTeam::host() {
  const auto names = gather(Team::location().host);
  const auto numbers = from_root([&] {
    std::map<std::string, int> seen;
    std::vector<int> all(names.size());
    std::transform(names.begin(), names.end(), all.begin(),
                   [&](const std::string& name) { return seen.emplace(name, seen.size()).first->second; });
    return all;
  });
  return part([&](MPI_Comm* made) { MPI_Comm_split(handle_, numbers[rank()], rank(), made); });
}

std::string MpiTeam::mpi_version() const { return library_version(); }

void MpiTeam::send(int channel, int to, Bytes bytes) {
  if (bytes.size() > INT_MAX)
    abort(fmt::format("a message of {} bytes is too large to pass between ranks", bytes.size()));
  Transfer& transfer = outgoing_.emplace_back(Transfer{channel, to, std::move(bytes)});
  MPI_Isend(transfer.bytes.data(), static_cast<int>(transfer.bytes.size()), MPI_BYTE, to, tag_of(channel),
            handle_, &transfer.request);
  if (is_complete(transfer.request)) outgoing_.pop_back();
}

void MpiTeam::retire_sends() {
  outgoing_.remove_if([](Transfer& transfer) { return is_complete(transfer.request); });
}

void MpiTeam::start_receives(int channel) {
  // A probe that finds nothing is also what makes MPI look at the network, hence the second try.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, tag_of(channel), handle_, &found, &message, &status);
    if (found == 0) {
      ++misses;
      continue;
    }
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    Transfer& transfer = incoming_.emplace_back(Transfer{channel, status.MPI_SOURCE, Bytes(length)});
    MPI_Imrecv(transfer.bytes.data(), length, MPI_BYTE, &message, &transfer.request);
  }
}

std::optional<job::Message> MpiTeam::receive(int channel) {
  if (size() == 1) return std::nullopt;
  if (incoming_.empty() || incoming_.front().channel != channel || !is_complete(incoming_.front().request)) {
    retire_sends();
    start_receives(channel);
  }
  std::vector<int> held_up;
  for (auto transfer = incoming_.begin(); transfer != incoming_.end(); ++transfer) {
    if (transfer->channel != channel || contains(held_up, transfer->peer)) continue;
    if (is_complete(transfer->request)) {
      job::Message message{transfer->peer, std::move(transfer->bytes)};
      incoming_.erase(transfer);
      return message;
    }
    held_up.push_back(transfer->peer);
  }
  return std::nullopt;
}

void MpiTeam::flush(int channel, const std::vector<int>& except) {
  const auto awaited = [&](const Transfer& one) {
    return one.channel == channel && !contains(except, one.peer);
  };
  job::WakingClock waited(*this);
  while (retire_sends(), std::any_of(outgoing_.begin(), outgoing_.end(), awaited)) waited.back_off();
}

void MpiTeam::broadcast_bytes(Bytes& bytes, int from) {
  if (size() == 1) return;
  // Ranks sleep until the length comes. Most messages are so short that they come with it.
  struct Head {
    std::size_t length;
    std::array<std::byte, 120> start;
  } head{bytes.size(), {}};
  if (rank() == from)
    std::copy_n(bytes.begin(), std::min(bytes.size(), head.start.size()), head.start.begin());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&head, sizeof head, MPI_BYTE, from, handle_, &request);
  for (job::WakingClock waited(*this); !is_complete(request);) waited.back_off();
  bytes.resize(head.length);
  if (head.length <= head.start.size()) {
    std::copy_n(head.start.begin(), head.length, bytes.begin());
    return;
  }
  within_timeout("data was being sent to all", [&] {
    constexpr std::size_t piece = std::size_t{1} << 30;
    for (std::size_t at = 0; at < bytes.size(); at += piece)
      MPI_Bcast(&bytes[at], static_cast<int>(std::min(piece, bytes.size() - at)), MPI_BYTE, from, handle_);
  });
}

std::string MpiTeam::name_of(int rank) const {
  int in_world = rank;
  if (is_running()) {
    MPI_Group mine = MPI_GROUP_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(native(), &mine);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_translate_ranks(mine, 1, &rank, all, &in_world);
    MPI_Group_free(&mine);
    MPI_Group_free(&all);
  }
  const std::vector<std::string>& hosts = process().hosts;
  return fmt::format("rank {}{}", in_world, in_world < std::ssize(hosts) ? " on " + hosts[in_world] : "");
}

void MpiTeam::abandon(const std::vector<int>& stalled) {
  if (stalled.empty()) return;
  process().ranks_abandoned = true;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group rest = MPI_GROUP_NULL;
  MPI_Comm_group(handle_, &all);
  MPI_Group_excl(all, static_cast<int>(stalled.size()), stalled.data(), &rest);
  MPI_Comm survivors = MPI_COMM_NULL;
  within_timeout("ranks were forming groups", [&] { MPI_Comm_create_group(handle_, rest, 0, &survivors); });
  MPI_Group_free(&all);
  MPI_Group_free(&rest);
  forget_transfers();
  adopt(
      survivors);  // The old handle stays, since messages to the stalled ranks are still on their way in it.
}

// This rank must not touch its files again. The root will end it.
void MpiTeam::leave() {
  for (;;) pause();
}

void MpiTeam::abort(const std::string& message) {
  process().print_error(message);
  abort_with(ExitCode::failed);
}

void MpiTeam::within_timeout(const std::string& activity, const std::function<void()>& step) {
  const double allowed = timeout + (is_root() ? 0 : 5);  // The root speaks, if it can.
  const auto message = fmt::format(
      "a rank has stalled while {}: {} has waited for {:g} s. Check the file system, or raise "
      "--stall-timeout",
      activity, name_of(rank()), allowed);
  const std::atomic<Index>& calls = file_calls();
  std::jthread watcher;
  std::promise<void> over;  // Its end wakes the watcher, also after an exception.
  watcher = std::jthread([&, ended = over.get_future()] {
    job::WakingClock waited(*this);
    for (Index seen = calls; ended.wait_for(std::chrono::milliseconds(500)) == std::future_status::timeout;) {
      if (const Index count = calls; std::exchange(seen, count) != count) waited.reset();
      if (waited.seconds() < allowed) continue;
      process().print_error(message);
      _exit(static_cast<int>(ExitCode::failed));
    }
  });
  step();
}

}  // namespace ringfold::mpi
