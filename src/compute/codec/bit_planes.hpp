// Bitshuffle blocks to pixels and back. A block of n elements is 8 x element-size planes of n/8 bytes.
#pragma once

#include "base/frame.hpp"

namespace ringfold::codec {

/// One block. Both spans have the same size, a multiple of 8 elements; elements are 1, 2, 4 or 8 bytes.
void unshuffle_block(ByteView planes, Index element_bytes, std::span<std::byte> pixels);
void shuffle_block(ByteView pixels, Index element_bytes, std::span<std::byte> planes);

/// A whole chunk in any encoding but plain pixels, header included. Throws CorruptData.
void decode_planes(ByteStream& chunk, Encoding encoding, Index element_bytes, std::span<std::byte> pixels);

}  // namespace ringfold::codec
