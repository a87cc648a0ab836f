// Stored bytes to little-endian pixels in C order, and back. No files.
#pragma once

#include "base/types.hpp"

namespace ringfold::codec {

enum class Kind : std::uint8_t {
  bitshuffle,       ///< HDF5 filter 32008 without compression.
  bitshuffle_lz4,   ///< HDF5 filter 32008.
  bitshuffle_zstd,  ///< HDF5 filter 32008.
  lz4_blocks,       ///< HDF5 filter 32004.
  lz4_sized,        ///< numcodecs' lz4: a 32-bit size and one block.
  zstd,
  blosc,   ///< Blosc 1. Encoding uses LZ4 after a bit shuffle.
  blosc2,  ///< HDF5 filter 32026; see is_available(). Decoding only.
  zlib,    ///< HDF5's deflate filter, numcodecs' zlib.
  gzip,
  raw_deflate,
  lzf,  ///< Decoding only.
  shuffle,
  fletcher32,
  crc32c,  ///< Appended, little-endian.
  byte_swap,
  transpose,  ///< Decoding only.
};

struct Step {
  Kind kind = Kind::zstd;
  Index element_bytes = 1;  ///< For the shuffles, Blosc, byte_swap and transpose.
  int level = 0;            ///< For encoding; 0 is the codec's usual level.
  Index block_bytes = 0;    ///< For Kind::bitshuffle, and for encoding in blocks; 0 is the default.
  /// For transpose: the chunk's shape once decoded, and for each stored axis, slowest first, which of these
  /// axes it is. Fortran order is {n-1, ..., 0}.
  std::vector<Index> shape{};
  std::vector<Index> order{};

  bool operator==(const Step&) const = default;
  void fields(auto& visit) { visit(kind, element_bytes, level, block_bytes, shape, order); }
};

/// In writing order: transpose and byte_swap come first.
using Chain = std::vector<Step>;

/// "shuffle + deflate"; "none" for an empty chain.
std::string name_of(const Chain& chain);

/// False where a kind needs a library that is not installed.
bool is_available(Kind kind);

/// Undoes `chain` but for the steps whose bit is set in `skipped`. The result must fill `out` exactly.
/// Throws CorruptData.
void decode(const Chain& chain, std::uint32_t skipped, ByteView stored, std::span<std::byte> out);

/// Applies every step. Reuse `stored` from chunk to chunk, to keep its memory.
void encode(const Chain& chain, ByteView pixels, Bytes& stored);

}  // namespace ringfold::codec
