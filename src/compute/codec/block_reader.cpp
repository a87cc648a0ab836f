#include "compute/codec/block_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "compute/codec/lz4_decoder.hpp"
#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

constexpr Index default_block_bytes = 8192;

std::uint64_t big_endian(ByteView bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : bytes) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return value;
}

template <class T>
T little_endian(ByteView bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

struct BloscHeader {
  enum Flag { byte_shuffle = 1, plain_copy = 2, bit_shuffle = 4, reserved = 8, whole_blocks = 16 };
  enum Compressor { lz4 = 1, zstd = 4 };

  std::uint8_t version;
  std::uint8_t compressor_version;
  std::uint8_t flags;
  std::uint8_t element_bytes;
  std::uint32_t decoded_bytes;
  std::uint32_t block_bytes;
  std::uint32_t stored_bytes;

  int compressor() const { return flags >> 5; }
};
static_assert(sizeof(BloscHeader) == blosc_header_bytes);

/// Leaves out the planes at the end that repeat the one before them.
ByteView distinct_planes(ByteView planes, Index plane_bytes) {
  while (std::ssize(planes) > plane_bytes) {
    const std::byte* last = planes.last(plane_bytes).data();
    if (std::memcmp(last - plane_bytes, last, plane_bytes) != 0) break;
    planes = planes.first(planes.size() - plane_bytes);
  }
  return planes;
}

}  // namespace

bool is_blosc_planes(ByteView header, Index element_bytes) {
  constexpr Index largest_block = Index{1} << 20;  // Blosc's own choice goes no higher. Each lane holds one.
  if (std::ssize(header) < blosc_header_bytes) return false;
  const auto blosc = little_endian<BloscHeader>(header);
  return blosc.version == 2 && blosc.compressor_version == 1 &&
         (blosc.flags & 15) == BloscHeader::bit_shuffle &&
         (blosc.compressor() == BloscHeader::lz4 || blosc.compressor() == BloscHeader::zstd) &&
         blosc.element_bytes == element_bytes && blosc.block_bytes > 0 &&
         blosc.block_bytes <= largest_block && blosc.block_bytes <= blosc.decoded_bytes &&
         blosc.block_bytes % (8 * element_bytes) == 0;
}

BlockReader::BlockReader(ByteStream& chunk, Index element_bytes, Index elements, Encoding encoding)
    : chunk_(&chunk),
      size_(chunk.size()),
      element_bytes_(element_bytes),
      left_(elements),
      is_zstd_(encoding == Encoding::bitshuffle_zstd) {
  if (encoding == Encoding::blosc_planes) {
    read_blosc_header();
  } else {
    read_bitshuffle_header();
  }
}

void BlockReader::read_bitshuffle_header() {
  const ByteView header = take(12, 0);
  const std::uint64_t decoded_bytes = big_endian(header.first(8));
  if (decoded_bytes != static_cast<std::uint64_t>(left_ * element_bytes_)) {
    throw CorruptData("the bitshuffle header claims {} bytes where {} are expected", decoded_bytes,
                      left_ * element_bytes_);
  }
  auto block_bytes = static_cast<Index>(big_endian(header.subspan(8, 4)));
  if (block_bytes == 0) block_bytes = default_block_bytes;  // Lima writes 0.
  if (block_bytes % (8 * element_bytes_) != 0) {
    throw CorruptData("the bitshuffle block size, {} bytes, is not a multiple of 8 pixels", block_bytes);
  }
  block_elements_ = block_bytes / element_bytes_;
  rest_ = left_ % 8;
}

void BlockReader::read_blosc_header() {
  const ByteView bytes = take(blosc_header_bytes, 0);
  const auto header = little_endian<BloscHeader>(bytes);
  if (!is_blosc_planes(bytes, element_bytes_) || header.decoded_bytes != left_ * element_bytes_ ||
      header.stored_bytes > chunk_->size()) {
    throw CorruptData("corrupt blosc data: its header does not fit {} bytes of pixels in a chunk of {}",
                      left_ * element_bytes_, chunk_->size());
  }
  is_zstd_ = header.compressor() == BloscHeader::zstd;
  block_elements_ = header.block_bytes / element_bytes_;
  rest_ = left_ % 8 == 0 ? 0 : left_ % block_elements_;
  constexpr Index least_to_split = 128;
  if ((header.flags & BloscHeader::whole_blocks) == 0 && block_elements_ >= least_to_split)
    blosc_streams_ = element_bytes_;
  const Index blocks = ceil_div(left_, block_elements_);
  const ByteView starts = take(4 * blocks, 0);
  blosc_starts_.resize(blocks);
  std::memcpy(blosc_starts_.data(), starts.data(), 4 * blocks);
  size_ = header.stored_bytes;  // Some writers pad the chunk.
}

/// Consumes `count` bytes. The view goes on for `wanted_after` more, where the chunk has them.
ByteView BlockReader::take(Index count, Index wanted_after) {
  const Index remaining = std::max<Index>(size_ - offset_, 0);
  if (std::ssize(window_) < count + wanted_after && count <= remaining) {
    window_ = chunk_->window(offset_, std::min(count + wanted_after, remaining));
  }
  if (std::min(std::ssize(window_), remaining) < count) {
    throw CorruptData("the chunk is cut short: {} block {} needs {} bytes but only {} remain", name(), block_,
                      count, remaining);
  }
  const ByteView taken = window_;
  window_ = window_.subspan(count);
  offset_ += count;
  return taken;
}

/// Blosc's threads store their blocks in the order in which they finish them.
void BlockReader::seek(Index offset) {
  if (offset == offset_) return;
  if (offset < offset_) chunk_->window(0, 0);
  offset_ = offset;
  window_ = {};
}

Index BlockReader::decode_stream(Index stored_bytes, std::span<std::byte> out, Index plane_bytes) {
  const Index decoded_bytes = std::ssize(out);
  // Beyond the worst case of the compressor.
  if (stored_bytes > decoded_bytes + decoded_bytes / 255 + (is_zstd_ ? 512 : 16)) {
    throw CorruptData("{} block {} claims {} stored bytes for {}", name(), block_, stored_bytes,
                      decoded_bytes);
  }
  ByteView stored = take(stored_bytes, lz4_padding);
  // The next block is needed only after the other frames of the batch have had their turn.
  const Index ahead = std::min({std::ssize(window_), stored_bytes + 64, default_block_bytes});
  for (Index i = 0; i < ahead; i += 64) __builtin_prefetch(window_.data() + i, 0, 2);

  if (is_blosc() && stored_bytes == decoded_bytes) return copy_bytes(stored.first(stored_bytes), out);
  if (is_zstd_) {
    try {
      expect_size(decode_zstd({}, stored.first(stored_bytes), out), decoded_bytes);
    } catch (const CorruptData& error) {
      throw CorruptData("{} block {} is not valid zstd: {}", name(), block_, error.what());
    }
    return decoded_bytes;
  }
  if (std::ssize(stored) < stored_bytes + lz4_padding) {
    padded_.assign(stored.begin(), stored.end());
    padded_.resize(stored_bytes + lz4_padding);
    stored = padded_;
  }
  const Index written = decode_lz4_block(stored.data(), stored_bytes, out.data(), decoded_bytes, plane_bytes);
  if (written < 0) throw CorruptData("{} block {} is not valid LZ4", name(), block_);
  return written;
}

Index BlockReader::decode_blosc_block(std::span<std::byte> block, Index plane_bytes) {
  seek(blosc_starts_[block_]);
  const Index streams = std::ssize(block) == block_elements_ * element_bytes_ ? blosc_streams_ : 1;
  const Index size = std::ssize(block) / streams;
  Index written = 0;
  for (Index first = 0; first < std::ssize(block); first += size) {
    const bool is_last = first + size == std::ssize(block);
    written = first + decode_stream(little_endian<std::uint32_t>(take(4, 0)), block.subspan(first, size),
                                    is_last ? plane_bytes : 0);
  }
  return written;
}

ByteView BlockReader::decode(AlignedVector<std::byte>& buffer, Index elements, Index plane_bytes) {
  const Index decoded_bytes = elements * element_bytes_;
  if (std::ssize(buffer) < decoded_bytes + lz4_padding) buffer.resize(decoded_bytes + lz4_padding);
  const auto block = std::span(buffer).first(decoded_bytes);
  const Index written =
      is_blosc() ? decode_blosc_block(block, plane_bytes)
                 : decode_stream(static_cast<Index>(big_endian(take(4, 0).first(4))), block, plane_bytes);
  left_ -= elements;
  ++block_;
  const bool may_repeat = plane_bytes > 0 && (is_zstd_ || is_blosc());
  return may_repeat ? distinct_planes(block.first(written), plane_bytes) : block.first(written);
}

ByteView BlockReader::rest(AlignedVector<std::byte>& buffer) {
  const Index elements = std::exchange(rest_, 0);
  if (is_blosc() && elements > 0) return decode(buffer, elements, 0);
  left_ = 0;
  return take(elements * element_bytes_, 0).first(elements * element_bytes_);
}

}  // namespace ringfold::codec
