// Integration into the caller's own arrays, under the C++ library and the Python package.
#pragma once

#include <mutex>

#include "job/integrate/matrix.hpp"
#include "job/memory/masked_frame.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// One detector's matrices. Any number of threads may use them at once.
class MemoryIntegrator {
 public:
  struct Call {
    /// For each column of layout(), room for all rows end to end, or nothing to leave it out.
    std::vector<std::span<std::byte>> columns;
    double monitor = 1;  ///< Of every frame.
    int threads = 1;
  };

  /// `extents`, from an ExtentFinder, set the bins in place of the setup's own mask.
  MemoryIntegrator(const config::ResolvedSetup& resolved, int threads, std::span<const double> extents = {});

  FrameShape shape() const { return shape_; }
  const RowLayout& layout() const { return layout_; }
  const std::vector<std::vector<matrix::Axis>>& axes() const { return matrix_->axes(); }
  /// Throws Refused unless the bytes are whole frames.
  Index count_frames(ByteView frames, PixelType type) const;

  /// Frames end to end, row by row. A `mask` comes on top of the setup's.
  void integrate(ByteView frames, PixelType type, const Call& call, MaskView mask = {});
  /// Frames in files, a row for each, through the pass. The calling thread uses HDF5 as a job's root does.
  void integrate(Inputs& inputs, const Call& call, const Observer& observer);

 private:
  class Worker;
  void expect_room(const Call& call, Index rows) const;

  FrameShape shape_;
  RowLayout layout_;
  matrix::InvalidValues invalid_;
  std::unique_ptr<Matrix> matrix_;
  std::mutex mutex_;
  std::vector<kernel::Engine> idle_;  ///< An engine is working memory, so each thread needs its own.
};

}  // namespace ringfold::job
