#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::io {

/// CBF's byte-offset code: each integer pixel is its difference from the one before, in the first of 1, 2, 4
/// and 8 bytes that can hold it. Throws CorruptData unless `packed` gives exactly `pixels`.
void decode_byte_offset(ByteView packed, PixelType type, std::span<std::byte> pixels);

}  // namespace ringfold::io
