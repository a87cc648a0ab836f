// The fused loop. The frames of a batch are decoded side by side, a block at a time, and every mean walks
// its entries against each tile while that is in cache. No frame is ever built.
#pragma once

#include <memory>

#include "compute/kernel/accumulator.hpp"
#include "compute/kernel/frame_cursor.hpp"
#include "compute/kernel/layers.hpp"
#include "compute/kernel/rows.hpp"

namespace ringfold::kernel {

class LinearPass {
 public:
  LinearPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs, Index pixels);

  /// At most `lanes` frames, all of the validity's type. Frames that have an error are passed over.
  void integrate(std::span<Frame> frames, std::span<const FrameUse> uses, const Validity& validity,
                 Rows& rows);

 private:
  struct Mean {
    Index output;
    Index bins;
    Accumulator sums;
  };

  void decode_turn(Index lane, Range tiles, const Validity& validity);
  void add_turn(Range tiles, const Validity& validity);
  void deliver(std::span<const Frame> frames, std::span<const FrameUse> uses, Rows& rows);

  std::span<const PackedSlab> slabs_;
  Index pixels_;
  std::vector<Mean> means_;
  LayerFunctions functions_;
  Validity converted_;  ///< For 64-bit pixels, which are tested and made float32 frame by frame.
  std::array<FrameCursor, lanes> cursors_;
  codec::AlignedVector<std::byte> block_;
  std::vector<TileLayers> layers_;
  std::unique_ptr<TileStorage> storage_;
};

}  // namespace ringfold::kernel
