// The kernel's unit of work: 512 consecutive pixels of 16 frames, one frame to a SIMD lane.
#pragma once

#include "compute/matrix/slab.hpp"

namespace ringfold::kernel {

inline constexpr Index lanes = 16;
inline constexpr Index tile_pixels = 512;
inline constexpr Index slab_tiles = matrix::slab_pixels / tile_pixels;

/// A tile's pixels as one bit each, laid out like a bit plane.
inline constexpr Index tile_mask_bytes = tile_pixels / 8;

/// The pixel that the transposes leave at `position` in a tile. The matrix is packed in this order, which
/// also keeps consecutive entries on different bins.
constexpr Index pixel_at(Index position) {
  const Index group = 16 * (position % 4) + position % 64 / 4;
  return 8 * group + position / 64;
}

/// The inverse.
constexpr Index position_of(Index pixel) { return 64 * (pixel % 8) + 4 * (pixel / 8 % 16) + pixel / 128; }

/// A tile's values as [position][lane], in the narrowest type that holds them all. A frame on its own has one
/// lane, of floats.
struct Tile {
  enum class Width { u8, u16, f32 };
  Width width = Width::u8;
  const void* values = nullptr;
  /// In a nearly empty tile, the positions that are not all 0.
  std::optional<std::span<const std::uint16_t>> lit;
  const std::uint8_t* invalid = nullptr;  ///< Per position: some lane is invalid, and holds NaN. Or null.
};

/// One matrix element. Both indices are stored times 8, so that they address vectors without a shift.
struct Entry {
  static constexpr Index scale = 8;
  std::uint16_t position;
  std::uint16_t slot;
  float weight;
};

/// Entries add up in float slots, which are then folded into the bins' doubles.
inline constexpr Index max_slots = 65536 / Entry::scale;

/// A bin takes a fresh slot after this many entries, which bounds the float rounding error for any binning.
inline constexpr Index entries_per_slot = 48;

}  // namespace ringfold::kernel
