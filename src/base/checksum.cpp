#include "base/checksum.hpp"

#include <xxhash.h>

namespace ringfold {

std::uint64_t checksum(ByteView bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace ringfold
