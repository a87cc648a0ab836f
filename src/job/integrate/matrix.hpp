// A job's matrices, built by all its ranks together.
#pragma once

#include <memory>

#include "compute/kernel/engine.hpp"
#include "compute/matrix/builder.hpp"
#include "io/config/recipe.hpp"
#include "mpi/shared_blocks.hpp"

namespace ringfold::job {

class Matrix {
 public:
  /// Collective; only the root's `recipe` counts. Finds the axes, which is quick beside build().
  Matrix(const mpi::Communicator& ranks, std::uint64_t key, const config::Recipe* recipe);
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;

  /// Collective. Throws Refused if the matrix needs more than `room` bytes of this node's memory.
  void build(const mpi::Communicator& ranks, Index room);
  bool built() const { return !builder_; }
  /// Collective over the ranks that built it.
  void release();

  std::uint64_t key() const { return key_; }
  const std::vector<std::vector<matrix::Axis>>& axes() const { return axes_; }
  const mpi::SharedBlocks& slabs() const { return slabs_; }

  /// This rank's engine, made on first use.
  kernel::Engine& engine(bool sums_frames);

 private:
  struct SlabAddress {
    Index detector = 0;
    Index slab = 0;
  };
  std::vector<double> measure_extents(const mpi::Communicator& ranks);

  std::uint64_t key_;
  config::Recipe recipe_;
  std::unique_ptr<matrix::Builder> builder_;
  std::vector<SlabAddress> addresses_;
  std::vector<std::vector<matrix::Axis>> axes_;
  mpi::SharedBlocks slabs_;
  std::vector<kernel::DetectorMatrix> detectors_;
  std::unique_ptr<kernel::Engine> engine_;
  bool engine_sums_frames_ = false;
};

}  // namespace ringfold::job
