#include "mpi/communicator.hpp"

#include <algorithm>
#include <array>

#include "mpi/communicator_state.hpp"
#include "mpi/mailbox.hpp"
#include "mpi/runtime.hpp"
#include "mpi/session.hpp"

namespace ringfold::mpi {

Communicator::Communicator() : state_(std::make_unique<State>()) {}

Communicator::Communicator(MPI_Comm handle) : Communicator() {
  state_->handle = handle;
  MPI_Comm_rank(handle, &state_->rank);
  MPI_Comm_size(handle, &state_->size);
}

Communicator::Communicator(Communicator&&) noexcept = default;

Communicator& Communicator::operator=(Communicator&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

// Freeing is collective in name only: it waits for no other rank.
Communicator::~Communicator() {
  if (state_ && state_->handle != MPI_COMM_NULL && runtime::running()) MPI_Comm_free(&state_->handle);
}

int Communicator::rank() const { return state_->rank; }
int Communicator::size() const { return state_->size; }
double Communicator::patience() const { return state_->patience; }
void Communicator::set_patience(double seconds) { state_->patience = seconds; }

MPI_Comm Communicator::native() const {
  if (state_->handle != MPI_COMM_NULL) return state_->handle;
  runtime::start();
  return MPI_COMM_SELF;
}

std::string Communicator::name_of(int rank) const {
  int in_world = rank;
  if (runtime::running()) {
    MPI_Group mine = MPI_GROUP_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(native(), &mine);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_translate_ranks(mine, 1, &rank, all, &in_world);
    MPI_Group_free(&mine);
    MPI_Group_free(&all);
  }
  const bool known = in_world < std::ssize(runtime::hosts);
  return fmt::format("rank {}{}", in_world, known ? " on " + runtime::hosts[in_world] : "");
}

void Communicator::together(const std::function<void()>& step) const {
  std::optional<Failure> failure = attempt(step);
  for (const auto& theirs : gather(failure)) {
    if (!failure) failure = theirs;
  }
  broadcast(failure);
  if (failure) failure->raise();
}

void Communicator::barrier() const {
  together([] {});
}

void Communicator::broadcast_bytes(Bytes& bytes, int from) const {
  if (size() == 1) return;
  // Ranks sleep until the length comes. Most messages are so short that they come with it.
  struct Head {
    std::size_t length;
    std::array<std::byte, 120> start;
  } head{bytes.size(), {}};
  const bool sending = rank() == from;
  if (sending) std::copy_n(bytes.begin(), std::min(bytes.size(), head.start.size()), head.start.begin());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&head, sizeof head, MPI_BYTE, from, native(), &request);
  runtime::wait(request);
  bytes.resize(head.length);
  if (head.length <= head.start.size()) {
    std::copy_n(head.start.begin(), head.length, bytes.begin());
    return;
  }
  const Deadline deadline(*this, "data was being sent to all");
  constexpr std::size_t piece = std::size_t{1} << 30;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    MPI_Bcast(bytes.data() + at, runtime::count_of(std::min(piece, bytes.size() - at)), MPI_BYTE, from,
              native());
  }
}

// Letters, not MPI_Gather, so that the root knows whom it is waiting for.
std::vector<Bytes> Communicator::gather_bytes(Bytes bytes) const {
  Mailbox mailbox(*this);
  if (!is_root()) {
    mailbox.send(0, std::move(bytes));
    mailbox.flush();
    return {};
  }
  std::vector<Bytes> all(size());
  std::vector<bool> arrived(size());
  all[0] = std::move(bytes);
  arrived[0] = true;
  Backoff backoff;
  for (int missing = size() - 1; missing > 0;) {
    if (auto letter = mailbox.receive()) {
      all[letter->from] = std::move(letter->bytes);
      arrived[letter->from] = true;
      --missing;
      backoff.reset();
    } else if (backoff.seconds() > patience()) {
      const auto late = std::find(arrived.begin(), arrived.end(), false) - arrived.begin();
      abort_job(fmt::format("{} has stalled: no answer for {:g} s. Check that host, or raise --stall-timeout",
                            name_of(static_cast<int>(late)), patience()));
    } else {
      backoff.sleep();
    }
  }
  return all;
}

Communicator Communicator::split(int colour) const {
  if (size() == 1) return {};
  barrier();
  const Deadline deadline(*this, "ranks were forming groups");
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(native(), colour, rank(), &part);
  Communicator result(part);
  result.set_patience(patience());
  return result;
}

Communicator Communicator::node() const {
  if (size() == 1) return {};
  barrier();
  const Deadline deadline(*this, "ranks were forming groups");
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(native(), MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &part);
  Communicator result(part);
  result.set_patience(patience());
  return result;
}

void Communicator::abandon(const std::vector<int>& stalled) {
  if (stalled.empty()) return;
  runtime::ranks_abandoned = true;
  const Deadline deadline(*this, "ranks were forming groups");
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group rest = MPI_GROUP_NULL;
  MPI_Comm_group(native(), &all);
  MPI_Group_excl(all, static_cast<int>(stalled.size()), stalled.data(), &rest);
  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm_create_group(native(), rest, 0, &handle);
  MPI_Group_free(&all);
  MPI_Group_free(&rest);
  Communicator survivors(handle);
  survivors.set_patience(patience());
  state_->handle = MPI_COMM_NULL;  // Letters to the stalled ranks are still on their way in it.
  *this = std::move(survivors);
}

}  // namespace ringfold::mpi
