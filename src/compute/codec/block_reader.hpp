// Walks a chunk of HDF5 filter 32008 with LZ4: a header, full blocks, one short block, and up to seven
// elements that are stored as they are.
#pragma once

#include <algorithm>

#include "base/frame.hpp"
#include "compute/codec/aligned.hpp"

namespace ringfold::codec {

class BlockReader {
 public:
  /// Checks the header against the size that the caller expects. All members throw CorruptData.
  BlockReader(ByteStream& chunk, Index element_bytes, Index elements);

  Index block_elements() const { return block_elements_; }

  /// Elements in the next block; 0 when only the unshuffled rest remains.
  Index next_elements() const { return std::min(block_elements_, left_ - left_ % 8); }

  /// The next block's bit planes, in `buffer`, which grows as needed.
  ByteView next_block(AlignedVector<std::byte>& buffer) { return decode(buffer, 0); }

  /// The same, but perhaps only the first planes: the last of them then stands for all that follow.
  ByteView next_distinct_planes(AlignedVector<std::byte>& buffer) {
    return decode(buffer, next_elements() / 8);
  }

  /// The last elements, once no block is left.
  ByteView rest();

 private:
  ByteView decode(AlignedVector<std::byte>& buffer, Index plane_bytes);
  ByteView take(Index count, Index wanted_after);

  ByteStream* chunk_;
  Index element_bytes_;
  Index left_;
  Index block_elements_ = 0;
  Index block_ = 0;
  Index offset_ = 0;
  ByteView window_;  ///< Fetched bytes from offset_ on.
  Bytes padded_;
};

}  // namespace ringfold::codec
