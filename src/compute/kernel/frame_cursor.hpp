// Hands out one frame tile by tile, as bit planes where its blocks line up with tiles and as pixels
// otherwise.
#pragma once

#include <optional>

#include "base/frame.hpp"
#include "compute/codec/block_reader.hpp"
#include "compute/kernel/layers.hpp"

namespace ringfold::kernel {

class FrameCursor {
 public:
  /// Whole tiles, padded with zeros past the end of the frame: some tiles of planes, or else one of pixels.
  struct Piece {
    Planes planes;
    const std::byte* pixels = nullptr;
  };

  /// The cursors of a batch take turns of `turn_pixels`. Blocks that a turn uses up go to `shared`, which
  /// so stays in the first-level cache. Members throw what the frame's stream and decoder throw.
  void open(const Frame& frame, Index pixels, Index turn_pixels, codec::AlignedVector<std::byte>& shared);

  /// The piece holds until the next call.
  Piece next(Index most_tiles);

 private:
  Piece next_stored_pixels();
  Piece next_unshuffled_pixels();

  ByteStream* stream_ = nullptr;
  Index pixel_bytes_ = 0;
  Index taken_bytes_ = 0;
  ByteView window_;

  std::optional<codec::BlockReader> blocks_;
  codec::AlignedVector<std::byte> own_buffer_;
  codec::AlignedVector<std::byte>* buffer_ = nullptr;
  Planes planes_;  ///< What is left of the current block.

  Bytes pending_;  ///< Pixels of blocks that do not line up; the first taken_bytes_ are spent.
};

}  // namespace ringfold::kernel
