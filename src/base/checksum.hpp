#pragma once

#include "base/types.hpp"

namespace ringfold {

/// XXH3, 64 bits. Stored in files, so the function must never change.
std::uint64_t checksum(ByteView bytes, std::uint64_t seed = 0);

/// How a checksum stands in a run's identity.
std::string hash_text(std::uint64_t hash);

}  // namespace ringfold
