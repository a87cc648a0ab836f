#include "compute/codec/block_reader.hpp"

#include "base/error.hpp"
#include "compute/codec/lz4_decoder.hpp"

namespace ringfold::codec {
namespace {

constexpr Index default_block_bytes = 8192;

std::uint64_t big_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : bytes) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return value;
}

}  // namespace

BlockReader::BlockReader(ByteStream& chunk, Index element_bytes, Index elements)
    : chunk_(&chunk), element_bytes_(element_bytes), left_(elements) {
  const ByteView header = take(12, 0);
  const std::uint64_t decoded_bytes = big_endian(header.first(8));
  if (decoded_bytes != static_cast<std::uint64_t>(elements * element_bytes))
    throw CorruptData("the bitshuffle header claims {} bytes where {} are expected", decoded_bytes,
                      elements * element_bytes);
  auto block_bytes = static_cast<Index>(big_endian(header.subspan(8, 4)));
  if (block_bytes == 0) block_bytes = default_block_bytes;  // Lima writes 0.
  if (block_bytes % (8 * element_bytes) != 0)
    throw CorruptData("the bitshuffle block size, {} bytes, is not a multiple of 8 pixels", block_bytes);
  block_elements_ = block_bytes / element_bytes;
}

/// Consumes `count` bytes. The view goes on for `wanted_after` more, where the chunk has them.
ByteView BlockReader::take(Index count, Index wanted_after) {
  if (std::ssize(window_) < count + wanted_after) {
    const Index remaining = chunk_->size() - offset_;
    if (count <= remaining) window_ = chunk_->window(offset_, std::min(count + wanted_after, remaining));
    if (std::ssize(window_) < count) {
      throw CorruptData("the chunk is cut short: bitshuffle block {} needs {} bytes but only {} remain",
                        block_, count, remaining);
    }
  }
  const ByteView taken = window_;
  window_ = window_.subspan(count);
  offset_ += count;
  return taken;
}

ByteView BlockReader::decode(AlignedVector<std::byte>& buffer, Index plane_bytes) {
  const Index elements = next_elements();
  const Index decoded_bytes = elements * element_bytes_;
  const auto stored_bytes = static_cast<Index>(big_endian(take(4, 0).first(4)));
  if (stored_bytes > decoded_bytes + decoded_bytes / 255 + 16) {  // LZ4's worst case.
    throw CorruptData("bitshuffle block {} claims {} stored bytes for {}", block_, stored_bytes,
                      decoded_bytes);
  }
  ByteView stored = take(stored_bytes, lz4_padding);
  if (std::ssize(stored) < stored_bytes + lz4_padding) {
    padded_.assign(stored.begin(), stored.end());
    padded_.resize(stored_bytes + lz4_padding);
    stored = padded_;
  }
  // The next block is needed only after the other frames of the batch have had their turn.
  const Index ahead = std::min(std::ssize(window_), stored_bytes + 64);
  for (Index i = 0; i < ahead; i += 64) __builtin_prefetch(window_.data() + i, 0, 2);

  if (std::ssize(buffer) < decoded_bytes + lz4_padding) buffer.resize(decoded_bytes + lz4_padding);
  const Index written =
      decode_lz4_block(stored.data(), stored_bytes, buffer.data(), decoded_bytes, plane_bytes);
  if (written < 0) throw CorruptData("bitshuffle block {} is not valid LZ4", block_);
  left_ -= elements;
  ++block_;
  return {buffer.data(), static_cast<std::size_t>(written)};
}

ByteView BlockReader::rest() {
  const Index count = left_ * element_bytes_;
  left_ = 0;
  return take(count, 0).first(count);
}

}  // namespace ringfold::codec
