// A job's matrices, built by all its ranks together.
#pragma once

#include <memory>

#include "comm/shared_blocks.hpp"
#include "kernel/engine.hpp"
#include "matrix/builder.hpp"
#include "recipe/recipe.hpp"

namespace ringfold::run {

class Matrix {
 public:
  /// Collective; only the root's `recipe` counts. Finds the axes, which is quick beside build().
  Matrix(const comm::Communicator& ranks, std::uint64_t key, const recipe::Recipe* recipe);
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;

  /// Collective. Throws Refused if the matrix needs more than `room` bytes of this node's memory.
  void build(const comm::Communicator& ranks, Index room);
  bool built() const { return !builder_; }
  /// Collective over the ranks that built it.
  void release();

  std::uint64_t key() const { return key_; }
  const std::vector<std::vector<matrix::Axis>>& axes() const { return axes_; }
  const comm::SharedBlocks& slabs() const { return slabs_; }

  /// This rank's engine, made on first use.
  kernel::Engine& engine(bool sums_frames);

 private:
  struct SlabAddress {
    Index detector = 0;
    Index slab = 0;
  };
  std::vector<double> measure_extents(const comm::Communicator& ranks);

  std::uint64_t key_;
  recipe::Recipe recipe_;
  std::unique_ptr<matrix::Builder> builder_;
  std::vector<SlabAddress> addresses_;
  std::vector<std::vector<matrix::Axis>> axes_;
  comm::SharedBlocks slabs_;
  std::vector<kernel::DetectorMatrix> detectors_;
  std::unique_ptr<kernel::Engine> engine_;
  bool engine_sums_frames_ = false;
};

}  // namespace ringfold::run
