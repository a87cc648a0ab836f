// A batch's values as [pixel][frame], for the results that need a bin's pixels together.
#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "compute/kernel/tile.hpp"

namespace ringfold::kernel {

/// A tile is kept as 16-bit numbers where it can be, and otherwise as floats with NaN for the invalid pixels.
class KeptValues {
 public:
  /// Where one pixel's values start: an offset from data(), plus one if they are floats.
  using Place = std::size_t;

  /// The most that is taken. Only as much as the values need is ever touched.
  static Index bytes(Index pixels, Index frames);

  /// The tiles have `lane_count` lanes, of which the first `frames` are kept.
  void begin(Index pixels, Index frames, Index lane_count);
  /// Tiles come in order, all of them.
  void add(const Tile& tile);

  /// A whole vector may be read at any place.
  const std::byte* data() const { return memory_.get(); }
  Place place_of(std::size_t pixel) const {
    const Place first = tiles_[pixel / tile_pixels];
    return first + (pixel % tile_pixels * frames_ * sizeof(std::uint16_t) << (first & 1));
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::unique_ptr<std::byte, Free> memory_;
  Index capacity_ = 0;
  Index used_ = 0;
  std::size_t frames_ = 0;
  Index lane_count_ = 0;
  std::vector<Place> tiles_;
};

}  // namespace ringfold::kernel
