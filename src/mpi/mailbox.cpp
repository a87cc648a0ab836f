#include "mpi/mailbox.hpp"

#include <algorithm>
#include <thread>

#include "mpi/communicator_state.hpp"
#include "mpi/runtime.hpp"

namespace ringfold::mpi {
namespace {

/// Every MPI has the tags up to 32767. Tag 0 is kept for Communicator::abandon.
constexpr Index tags = 32767;

bool is_complete(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

}  // namespace

Mailbox::Mailbox(const Communicator& ranks)
    : handle_(ranks.size() > 1 ? ranks.native() : MPI_COMM_NULL),
      tag_(static_cast<int>(1 + ranks.state_->mailboxes_opened++ % tags)) {}

// MPI may still touch the buffer of a transfer with a stalled rank, so it has to outlive the mailbox.
Mailbox::~Mailbox() {
  static std::list<Transfer> unfinished;
  unfinished.splice(unfinished.end(), outgoing_);
  unfinished.splice(unfinished.end(), incoming_);
}

void Mailbox::send(int to, Bytes bytes) {
  Transfer& transfer = outgoing_.emplace_back(Transfer{to, std::move(bytes)});
  MPI_Isend(transfer.bytes.data(), runtime::count_of(transfer.bytes.size()), MPI_BYTE, to, tag_, handle_,
            &transfer.request);
  if (is_complete(transfer.request)) outgoing_.pop_back();
}

void Mailbox::retire_sends() {
  outgoing_.remove_if([](Transfer& transfer) { return is_complete(transfer.request); });
}

void Mailbox::start_receives() {
  // A probe that finds nothing is also what makes MPI look at the network, hence the second try.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, tag_, handle_, &found, &message, &status);
    if (found == 0) {
      ++misses;
      continue;
    }
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    Transfer& transfer = incoming_.emplace_back(Transfer{status.MPI_SOURCE, Bytes(length)});
    MPI_Imrecv(transfer.bytes.data(), length, MPI_BYTE, &message, &transfer.request);
  }
}

std::optional<Letter> Mailbox::receive() {
  if (handle_ == MPI_COMM_NULL) return std::nullopt;
  if (incoming_.empty() || !is_complete(incoming_.front().request)) {
    retire_sends();
    start_receives();
  }
  std::vector<int> held_up;
  for (auto transfer = incoming_.begin(); transfer != incoming_.end(); ++transfer) {
    if (std::find(held_up.begin(), held_up.end(), transfer->peer) != held_up.end()) continue;
    if (is_complete(transfer->request)) {
      Letter letter{transfer->peer, std::move(transfer->bytes)};
      incoming_.erase(transfer);
      return letter;
    }
    held_up.push_back(transfer->peer);
  }
  return std::nullopt;
}

void Mailbox::flush(const std::vector<int>& except) {
  const auto awaited = [&](const Transfer& transfer) {
    return std::find(except.begin(), except.end(), transfer.peer) == except.end();
  };
  Backoff backoff;
  while (retire_sends(), std::any_of(outgoing_.begin(), outgoing_.end(), awaited)) backoff.sleep();
}

void Backoff::sleep() {
  // An answer from a rank that is listening comes sooner than the shortest sleep ends.
  constexpr double spin_seconds = 100e-6;
  constexpr double longest_seconds = 1e-3;
  const double waited = seconds();
  if (waited < spin_seconds) return;
  std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 16, longest_seconds)));
}

}  // namespace ringfold::mpi
