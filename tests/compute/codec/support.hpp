// Truth for the bit plane tests: the format written out bit by bit, compressed by liblz4.
#pragma once

#include <lz4.h>

#include <algorithm>

#include "base/types.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::test {

/// Runs `check(name)` once with each SIMD target that this CPU has.
template <class Check>
void for_each_target(Check check) {
  for (const std::string& name : simd::targets()) {
    simd::force_target(name);
    check(name.c_str());
    simd::force_target("");
  }
}

inline Bytes shuffle_bit_by_bit(ByteView pixels, Index element_bytes) {
  const Index elements = std::ssize(pixels) / element_bytes;
  Bytes planes(pixels.size());
  for (Index i = 0; i < elements; ++i) {
    for (Index bit = 0; bit < 8 * element_bytes; ++bit) {
      const std::byte value = pixels[i * element_bytes + bit / 8] >> bit % 8 & std::byte{1};
      planes[bit * (elements / 8) + i / 8] |= value << i % 8;
    }
  }
  return planes;
}

inline Bytes compress_with_liblz4(ByteView plain) {
  Bytes stored(LZ4_compressBound(static_cast<int>(plain.size())));
  stored.resize(LZ4_compress_default(reinterpret_cast<const char*>(plain.data()),
                                     reinterpret_cast<char*>(stored.data()), static_cast<int>(plain.size()),
                                     static_cast<int>(stored.size())));
  return stored;
}

inline Bytes bitshuffle_chunk(ByteView pixels, Index element_bytes, Index block_elements) {
  Bytes chunk;
  const auto add_number = [&chunk](Index value, int bytes) {
    for (int i = bytes - 1; i >= 0; --i) chunk.push_back(static_cast<std::byte>(value >> 8 * i));
  };
  add_number(std::ssize(pixels), 8);
  add_number(block_elements * element_bytes, 4);
  while (const Index elements = std::min(block_elements, std::ssize(pixels) / element_bytes / 8 * 8)) {
    const Bytes stored =
        compress_with_liblz4(shuffle_bit_by_bit(pixels.first(elements * element_bytes), element_bytes));
    add_number(std::ssize(stored), 4);
    chunk.insert(chunk.end(), stored.begin(), stored.end());
    pixels = pixels.subspan(elements * element_bytes);
  }
  chunk.insert(chunk.end(), pixels.begin(), pixels.end());
  return chunk;
}

}  // namespace ringfold::test
