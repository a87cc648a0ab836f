// From frames to tiles. Each frame first gives the byte layers of its pixels, as few as its values need;
// the layers of the 16 frames are then transposed together.
#pragma once

#include <array>

#include "compute/kernel/tile.hpp"
#include "compute/kernel/validity.hpp"

namespace ringfold::kernel {

inline constexpr Index max_layers = 4;

/// The frames of a batch take turns of one bitshuffle block of the usual size.
inline constexpr Index turn_bytes = 8192;

/// Consecutive tiles of one frame, as bit planes.
struct Planes {
  const std::byte* first = nullptr;
  Index stride = 0;
  Index stored = 0;  ///< Planes. The last stands for all above it.
  Index tiles = 0;
};

struct TileLayers {
  /// [layer][lane][64 k + g] is that byte of pixel 8 g + k. Unused pixels are 0.
  alignas(64) std::uint8_t bytes[max_layers][lanes][tile_pixels];
  /// Layers from this one up are 0 in the lane, and are not stored.
  std::array<std::uint8_t, lanes> depth;
};

/// Backs the Tile that gather() returns.
struct TileStorage {
  alignas(64) std::uint8_t bytes[max_layers][tile_pixels * lanes];
  alignas(64) std::uint16_t words[tile_pixels * lanes];
  alignas(64) float floats[tile_pixels * lanes];
  /// Nearly empty tiles are put here value by value. It is 0 but at the first `scattered` places of `lit`.
  alignas(64) std::uint8_t sparse[tile_pixels * lanes];
  Index scattered = 0;
  std::uint8_t invalid[tile_pixels];
  std::uint16_t lit[tile_pixels];
  std::uint16_t lit_alone[tile_pixels];  ///< The same for a tile of one lane.
};

/// The functions of the SIMD target in use. Pixels are 1, 2 or 4 bytes; `used` is the tile's mask.
struct LayerFunctions {
  void (*from_planes)(const Planes& planes, Index pixel_bytes, const std::uint8_t* used, Index lane,
                      TileLayers* layers);
  void (*from_pixels)(const std::byte* pixels, Index pixel_bytes, const std::uint8_t* used, Index lane,
                      TileLayers& layers);
  Tile (*gather)(const TileLayers& layers, const Validity& validity, TileStorage& storage);
};

/// For tiles of `lanes` lanes, or of one.
LayerFunctions layer_functions(Index lane_count);

}  // namespace ringfold::kernel
