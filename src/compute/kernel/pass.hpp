// The fused loop, for one detector. The frames of a batch are decoded side by side, a block at a time, and
// every mean walks its entries against each tile while that is in cache. No frame is ever built.
#pragma once

#include <map>
#include <memory>

#include "compute/kernel/accumulator.hpp"
#include "compute/kernel/batch.hpp"
#include "compute/kernel/frame_cursor.hpp"
#include "compute/kernel/layers.hpp"
#include "compute/kernel/robust_pass.hpp"
#include "compute/kernel/spreader.hpp"

namespace ringfold::kernel {

class Pass {
 public:
  Pass(std::span<const matrix::OutputRule> outputs, std::vector<PackedSlab> slabs,
       const DetectorMatrix& matrix, KeptValues& kept, Index robust_bytes);

  /// How many of so many waiting frames the next batch should take.
  Index batch_size(Index waiting) const;

  /// Frames that have an error are passed over.
  void integrate(const Batch& batch);

 private:
  struct Mean {
    Index output;
    Index bins;
    Accumulator sums;
    std::optional<Spreader> spreader{};  ///< The sums are then those of groups of pixels.
  };

  void decode_turn(Index lane, Range tiles, const Validity& validity);
  void add_turn(Range tiles, const Validity& validity);
  void deliver_means(const Batch& batch);
  static void spread_groups(const Batch& batch, Mean& mean, Spreader& spreader);

  std::vector<PackedSlab> slabs_;
  Index pixels_;
  matrix::InvalidValues invalid_;
  std::map<PixelType, Validity> validity_;
  Validity converted_;  ///< For 64-bit pixels, which are tested and made float32 frame by frame.
  std::vector<Mean> means_;
  RobustPass robust_;
  LayerFunctions functions_{};
  std::array<FrameCursor, lanes> cursors_;
  codec::AlignedVector<std::byte> block_;
  std::vector<TileLayers> layers_;
  std::unique_ptr<TileStorage> storage_;
};

}  // namespace ringfold::kernel
