// The layout that pack_slab() writes, and a view of it.
#pragma once

#include "compute/kernel/tile.hpp"

namespace ringfold::kernel {

/// The entries up to `entry_end` are followed by a fold of the slots up to `slot_end`.
struct Fold {
  std::uint32_t entry_end;
  std::uint32_t slot_end;
};

/// A mean, pixel by pixel. Per-pixel arrays are in tile order.
struct LinearColumns {
  std::span<const Entry> entries;
  std::span<const std::uint32_t> tile_end;  ///< Where each tile's entries end.
  /// Per tile, tile_pixels + 1 numbers: where each position's entries start within it, modulo 65536.
  std::span<const std::uint16_t> column_start;
  std::span<const Fold> folds;
  std::span<const std::uint32_t> slot_bin;
  std::span<const float> normalization;
  std::span<const float> variance;
  std::span<const float> dark;
  /// So faint that its sum can be taken from each bin's with no loss of precision. Otherwise it is taken from
  /// each pixel, since the sums of a pedestal would cancel.
  bool has_faint_dark = false;
};

struct Member {
  std::uint32_t pixel;  ///< Within the slab.
  float weight;
  float normalization;
};

struct BinEnd {
  std::uint32_t bin;
  std::uint32_t member_end;
};

/// A clipped mean or a median, bin by bin. Per-pixel arrays are in pixel order.
struct RobustRows {
  std::span<const Member> members;
  std::span<const BinEnd> bins;
  std::span<const float> dark;
  std::span<const float> variance;
};

struct PackedSlab {
  std::span<const std::uint8_t> used;  ///< A bit for each pixel that an output uses.
  std::vector<LinearColumns> linear;   ///< By output; empty where the output is of the other kind.
  std::vector<RobustRows> robust;
};

PackedSlab view_slab(ByteView bytes, std::span<const matrix::OutputRule> outputs);

}  // namespace ringfold::kernel
