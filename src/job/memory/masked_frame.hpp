// A mask that is no part of the matrix, so that it may change with every frame.
#pragma once

#include <mutex>

#include "base/frame.hpp"
#include "compute/kernel/validity.hpp"
#include "compute/matrix/builder.hpp"

namespace ringfold::job {

/// Not 0 where a pixel is left out.
using MaskView = std::span<const std::uint8_t>;

/// A frame as float32, with NaN for its invalid and its masked pixels. It borrows all that it is given.
class MaskedFrame final : public ByteStream {
 public:
  MaskedFrame(ByteView pixels, const kernel::Validity& validity, MaskView mask)
      : pixels_(pixels), validity_(validity), mask_(mask) {}

  Index size() const override { return std::ssize(mask_) * Index{sizeof(float)}; }
  ByteView window(Index offset, Index at_least) override;

 private:
  ByteView pixels_;
  const kernel::Validity& validity_;
  MaskView mask_;
  std::vector<float> values_;
};

/// Without a range, the pixels that a mask leaves set the bins. This finds their extents from the few slabs
/// that can decide them. Any number of threads may call it.
class ExtentFinder {
 public:
  /// `plan` has one detector and one output. Its own mask is set aside.
  explicit ExtentFinder(matrix::Plan plan);
  ExtentFinder(ExtentFinder&&) = delete;  // The builder borrows the plan.

  /// As job::Matrix would measure them under this mask.
  std::vector<double> extents(MaskView mask);

 private:
  std::mutex mutex_;
  matrix::Plan plan_;
  matrix::Builder builder_;
  std::vector<std::vector<double>> unmasked_;  ///< Each slab's extents, which a mask can only narrow.
};

}  // namespace ringfold::job
