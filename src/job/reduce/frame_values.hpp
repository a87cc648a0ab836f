// A frame's total, centre of mass and virtual detectors. All are linear in its pixels, so the integration
// kernel computes them, from a matrix of ones.
#pragma once

#include "compute/kernel/engine.hpp"
#include "job/reduce/request.hpp"

namespace ringfold::reduce {

/// A result with an entry for each frame.
struct FrameQuantity {
  std::string name;
  std::vector<Index> shape;  ///< Of one entry: {} or {n}.

  Index width() const { return shape.empty() ? 1 : shape[0]; }
};

/// In the order of FrameValues::append().
std::vector<FrameQuantity> quantities_of(const Request& request);

Index slab_count(const Request& request);
Bytes packed_slab(const Request& request, Index slab);

class FrameValues {
 public:
  /// Borrows both.
  FrameValues(const Request& request, const std::vector<ByteView>& slabs);

  /// For each frame, one entry of each series. A frame that fails has its `error` set.
  void append(std::span<Frame> frames, std::vector<double>& values);

 private:
  void append_one(std::span<const double> bins, std::vector<double>& values) const;

  const Request* request_;
  RowLayout layout_;
  kernel::Engine engine_;
  std::vector<double> rows_;
  std::vector<kernel::FrameUse> uses_;
};

}  // namespace ringfold::reduce
