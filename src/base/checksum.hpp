#pragma once

#include <memory>

#include "base/types.hpp"

namespace ringfold {

/// XXH3, 64 bits. Stored in files, so the function must never change.
std::uint64_t checksum(ByteView bytes, std::uint64_t seed = 0);

/// Adds whole numbers to a hash, one after the other.
std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t number);
template <class... More>
std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t first, std::uint64_t second, More... more) {
  return mix_hash(mix_hash(hash, first), second, more...);
}

/// The checksum of bytes that come a piece at a time, as fast as this CPU can.
class StreamChecksum {
 public:
  StreamChecksum();
  StreamChecksum(StreamChecksum&&) = delete;
  ~StreamChecksum();

  void restart();
  void add(ByteView bytes);
  std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// How a checksum stands in a run's identity.
std::string hash_text(std::uint64_t hash);

}  // namespace ringfold
