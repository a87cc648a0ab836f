#include "base/checksum.hpp"

#include <fmt/core.h>

// The state of a stream is shared with checksum_avx2.cpp, so both must be built from the same header.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/checksum_avx2.hpp"

namespace ringfold {

std::uint64_t checksum(ByteView bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t number) {
  return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

struct StreamChecksum::State {
  XXH3_state_t stream{};
};

StreamChecksum::StreamChecksum() : state_(std::make_unique<State>()) { restart(); }
StreamChecksum::~StreamChecksum() = default;

void StreamChecksum::restart() { XXH3_64bits_reset(&state_->stream); }

void StreamChecksum::add(ByteView bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return add_with_avx2(&state_->stream, bytes.data(), bytes.size());
#endif
  XXH3_64bits_update(&state_->stream, bytes.data(), bytes.size());
}

std::uint64_t StreamChecksum::value() const { return XXH3_64bits_digest(&state_->stream); }

std::string hash_text(std::uint64_t hash) { return fmt::format("#{:x}", hash); }

}  // namespace ringfold
