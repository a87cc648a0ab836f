// An LZ4 block decoder for bit planes. Empty and constant planes become long matches at short offsets,
// which liblz4 copies a few bytes at a time; this one stores them as whole vectors.
#pragma once

#include "base/types.hpp"

namespace ringfold::codec {

/// Bytes after each buffer that the decoder may read, and for the output also overwrite.
inline constexpr Index lz4_padding = 256;

/// Returns the number of bytes written, or -1 unless the block is well formed and decodes to exactly
/// `output_bytes`. Safe on any input.
///
/// The high planes of a block are mostly all alike. Given the size of a plane, the decoder may stop after a
/// whole plane that all the remaining ones repeat.
Index decode_lz4_block(const std::byte* input, Index input_bytes, std::byte* output, Index output_bytes,
                       Index plane_bytes = 0);

}  // namespace ringfold::codec
