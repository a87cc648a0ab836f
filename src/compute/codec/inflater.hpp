#pragma once

#include <memory>

#include "base/frame.hpp"

namespace ringfold::codec {

/// Reads inside one raw deflate stream that is too long to hold, as a compressed ZIP member is. Reading
/// forwards inflates each byte once; reading backwards starts over.
class Inflater {
 public:
  explicit Inflater(std::unique_ptr<ByteStream> deflated);
  ~Inflater();

  /// `offset` counts inflated bytes. Throws CorruptData.
  void read(Index offset, std::span<std::byte> out);

  /// ZIP's CRC-32 of all bytes up to the end of the last read.
  std::uint32_t crc32() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::codec
