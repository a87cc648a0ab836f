// Messages between single ranks. Neither sending nor receiving ever blocks.
#pragma once

#include <algorithm>
#include <list>
#include <optional>

#include "base/stopwatch.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::mpi {

struct Letter {
  int from = 0;
  Bytes bytes;
};

/// Every rank of the communicator opens its mailboxes in the same order, and a letter reaches only the
/// matching one. Letters from one rank arrive in the order sent.
class Mailbox {
 public:
  explicit Mailbox(const Communicator& ranks);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  void send(int to, Bytes bytes);

  /// Also moves outgoing letters along.
  std::optional<Letter> receive();

  /// Waits until all letters have left, but for those to the ranks in `except`.
  void flush(const std::vector<int>& except = {});

 private:
  struct Transfer {
    int peer = 0;
    Bytes bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  void start_receives();
  void retire_sends();

  MPI_Comm handle_;
  int tag_;
  std::list<Transfer> outgoing_;
  std::list<Transfer> incoming_;
};

/// A clock for time-outs. It skips long gaps between readings, so that a job which was suspended as a whole
/// does not wake to find all its ranks stalled.
class WakingClock {
 public:
  double seconds() { return seconds_ += std::min(since_reading_.lap(), 1.0); }

 private:
  Stopwatch since_reading_;
  double seconds_ = 0;
};

/// Sleeps between polls: briefly at first, and up to a millisecond as the wait grows.
class Backoff {
 public:
  void sleep();
  void reset() { waited_ = {}; }
  double seconds() { return waited_.seconds(); }

 private:
  WakingClock waited_;
};

}  // namespace ringfold::mpi
