// Walks a chunk of bit planes, block by block. There are two layouts:
//
//   HDF5 filter 32008   a header, full blocks, one short block, and up to seven elements as they are
//   Blosc 1             a header, where each block starts, full blocks, and one short block. A full block may
//   be
//                       stored as several streams. A short one that is no multiple of 8 elements is not
//                       shuffled.
#pragma once

#include <algorithm>

#include "base/frame.hpp"
#include "compute/codec/aligned.hpp"

namespace ringfold::codec {

inline constexpr Index blosc_header_bytes = 16;

/// Whether a chunk that starts so is Encoding::blosc_planes: bit planes of such elements, in LZ4 or zstd, in
/// blocks that are not too large. Any other is left to the library.
bool is_blosc_planes(ByteView header, Index element_bytes);

class BlockReader {
 public:
  /// Checks the header against the size that the caller expects. All members throw CorruptData.
  BlockReader(ByteStream& chunk, Index element_bytes, Index elements,
              Encoding encoding = Encoding::bitshuffle_lz4);

  Index block_elements() const { return block_elements_; }

  /// Elements in the next block; 0 when only the unshuffled rest remains.
  Index next_elements() const { return std::min(block_elements_, left_ - rest_); }

  /// The next block's bit planes, in `buffer`, which grows as needed.
  ByteView next_block(AlignedVector<std::byte>& buffer) { return decode(buffer, next_elements(), 0); }

  /// The same, but perhaps only the first planes: the last of them then stands for all that follow.
  ByteView next_distinct_planes(AlignedVector<std::byte>& buffer) {
    return decode(buffer, next_elements(), next_elements() / 8);
  }

  /// The last elements, once no block is left.
  ByteView rest(AlignedVector<std::byte>& buffer);

 private:
  bool is_blosc() const { return !blosc_starts_.empty(); }
  const char* name() const { return is_blosc() ? "blosc" : "bitshuffle"; }
  void read_bitshuffle_header();
  void read_blosc_header();
  ByteView decode(AlignedVector<std::byte>& buffer, Index elements, Index plane_bytes);
  /// These two return the bytes that they wrote, as decode_lz4_block() does.
  Index decode_blosc_block(std::span<std::byte> block, Index plane_bytes);
  Index decode_stream(Index stored_bytes, std::span<std::byte> out, Index plane_bytes);
  ByteView take(Index count, Index wanted_after);
  void seek(Index offset);

  ByteStream* chunk_;
  Index size_;
  Index element_bytes_;
  Index left_;
  Index rest_ = 0;  ///< Elements at the end that are not shuffled.
  bool is_zstd_;
  Index block_elements_ = 0;
  Index block_ = 0;
  std::vector<std::uint32_t> blosc_starts_;  ///< Empty for the other layout.
  Index blosc_streams_ = 1;                  ///< In a full block.
  Index offset_ = 0;
  ByteView window_;  ///< Fetched bytes from offset_ on.
  Bytes padded_;
};

}  // namespace ringfold::codec
