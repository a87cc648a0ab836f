// What liblz4 alone must do for a frame: unpack each block of its bitshuffle chunk, all into one place in the
// cache.
#include <endian.h>
#include <lz4.h>

#include <cstdint>
#include <cstring>

namespace {

int number_at(const char* place) {
  std::uint32_t stored = 0;
  std::memcpy(&stored, place, sizeof stored);
  return static_cast<int>(be32toh(stored));
}

}  // namespace

/// Returns the bytes that it unpacked, or -1.
extern "C" long unpack(const char* chunk, long blocks, char* block, int block_bytes) {
  long total = 0;
  for (const char* next = chunk + 12; blocks > 0; --blocks, next += 4 + number_at(next)) {
    const int size = LZ4_decompress_safe(next + 4, block, number_at(next), block_bytes);
    if (size < 0) return -1;
    total += size;
  }
  return total;
}
