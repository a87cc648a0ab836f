// Read-only data that the ranks of a node build together and keep once per NUMA domain.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "mpi/communicator.hpp"

namespace ringfold::mpi {

class SharedBlocks {
 public:
  SharedBlocks() = default;

  /// Collective. Each block is made by one rank of every node, and `make` must give the same bytes on all
  /// nodes, which is checked. Where shared memory is short, every rank keeps a private copy. Throws
  /// Refused as soon as it is plain that this node would need more than `room` bytes.
  SharedBlocks(const Communicator& ranks, Index count, const std::function<Bytes(Index)>& make,
               Index room = std::numeric_limits<Index>::max());
  SharedBlocks(SharedBlocks&&) noexcept = default;
  SharedBlocks& operator=(SharedBlocks&&) noexcept = default;

  /// Collective. Without it, shared memory is held until the process ends.
  void release();

  /// Each lies at an 8-byte boundary.
  const std::vector<ByteView>& blocks() const { return blocks_; }
  Index bytes() const;

  /// Whether this node had to fall back to private copies.
  bool short_of_shared_memory() const { return short_of_shared_memory_; }

 private:
  void make_own(const std::function<Bytes(Index)>& make, Index room);
  void share(const std::vector<Index>& sizes, const std::vector<int>& domains);
  void copy_to_all();

  Communicator node_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::vector<Bytes> owned_;
  std::vector<ByteView> blocks_;
  bool short_of_shared_memory_ = false;
};

}  // namespace ringfold::mpi
