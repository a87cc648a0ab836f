#include "base/checksum.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace ringfold {

std::uint64_t checksum(ByteView bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string hash_text(std::uint64_t hash) { return fmt::format("#{:x}", hash); }

}  // namespace ringfold
