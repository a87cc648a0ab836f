// A group of ranks. Waiting ranks sleep, where MPI's own calls would burn a core each.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "base/wire.hpp"
#include "mpi/failure.hpp"

namespace ringfold::mpi {

/// Seconds of silence after which a rank counts as stalled, unless the user says otherwise.
inline constexpr double default_patience = 300;

/// Rank 0 is the root. Unless a call says otherwise, every rank must make it, in the same order.
class Communicator {
 public:
  /// This rank alone. Makes no MPI call.
  Communicator();
  /// Takes ownership.
  explicit Communicator(MPI_Comm handle);
  Communicator(Communicator&&) noexcept;
  Communicator& operator=(Communicator&&) noexcept;
  ~Communicator();

  int rank() const;
  int size() const;
  bool is_root() const { return rank() == 0; }

  /// "rank 3 on node17", numbered as the launcher does. Local.
  std::string name_of(int rank) const;

  /// For parallel HDF5. Local.
  MPI_Comm native() const;

  /// How long the root waits for another rank before it names that rank and ends the job. Local.
  double patience() const;
  void set_patience(double seconds);

  /// Runs `step` on every rank. If it throws on any, all throw the error of the lowest such rank.
  void together(const std::function<void()>& step) const;

  /// Runs `step` on the root, and gives every rank its result or its error.
  template <class Step>
  auto from_root(Step&& step) const {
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
  void broadcast(T& value, int from = 0) const {
    if (size() == 1) return;
    Bytes bytes = rank() == from ? to_wire(value) : Bytes{};
    broadcast_bytes(bytes, from);
    if (rank() != from) value = from_wire<T>(bytes);
  }

  /// Every rank's value, on the root; empty elsewhere.
  template <class T>
  std::vector<T> gather(const T& value) const {
    std::vector<T> values;
    for (const Bytes& bytes : gather_bytes(to_wire(value))) values.push_back(from_wire<T>(bytes));
    return values;
  }

  template <class T>
  std::vector<T> all_gather(const T& value) const {
    auto values = gather(value);
    broadcast(values);
    return values;
  }

  void barrier() const;
  void broadcast_bytes(Bytes& bytes, int from = 0) const;
  std::vector<Bytes> gather_bytes(Bytes bytes) const;

  /// The ranks that give the same `colour`, in their present order.
  Communicator split(int colour) const;
  /// The ranks that share this one's memory.
  Communicator node() const;

  /// Goes on without the `stalled` ranks, which do not make this call; the others are renumbered. Such a
  /// job can do its work but cannot leave MPI in order, so run_program aborts it with the right code.
  void abandon(const std::vector<int>& stalled);

 private:
  friend class Mailbox;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::mpi
