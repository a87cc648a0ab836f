#include "compute/codec/bit_planes.hpp"

#include <algorithm>
#include <cstring>

#include "compute/codec/block_reader.hpp"
#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/codec/bit_planes.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/codec/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::codec::HWY_NAMESPACE {
namespace {

constexpr Index largest_tile_bytes = 8 * 8 * row_bytes;

void unshuffle_tile(const uint8_t* planes, Index stride, Index element_bytes, uint8_t* pixels) {
  alignas(64) uint8_t rows[largest_tile_bytes];
  alignas(64) uint8_t spare[largest_tile_bytes];
  for (Index byte = 0; byte < element_bytes; ++byte)
    transpose_bits(planes + 8 * byte * stride, stride, rows + byte * row_bytes, element_bytes * row_bytes);
  rows_to_groups(rows, 8 * element_bytes, spare, pixels);
}

void shuffle_tile(const uint8_t* pixels, Index element_bytes, uint8_t* planes, Index stride) {
  alignas(64) uint8_t buffer[largest_tile_bytes];
  alignas(64) uint8_t spare[largest_tile_bytes];
  const uint8_t* rows = groups_to_rows(pixels, 8 * element_bytes, buffer, spare);
  for (Index byte = 0; byte < element_bytes; ++byte)
    transpose_bits(rows + byte * row_bytes, element_bytes * row_bytes, planes + 8 * byte * stride, stride);
}

}  // namespace

void unshuffle(const uint8_t* planes, Index groups, Index element_bytes, uint8_t* pixels) {
  const Index group_bytes = 8 * element_bytes;
  Index done = 0;
  for (; done + row_bytes <= groups; done += row_bytes)
    unshuffle_tile(planes + done, groups, element_bytes, pixels + done * group_bytes);
  if (done == groups) return;
  uint8_t padded_planes[largest_tile_bytes] = {};
  uint8_t padded_pixels[largest_tile_bytes];
  for (Index plane = 0; plane < group_bytes; ++plane)
    std::memcpy(padded_planes + plane * row_bytes, planes + plane * groups + done, groups - done);
  unshuffle_tile(padded_planes, row_bytes, element_bytes, padded_pixels);
  std::memcpy(pixels + done * group_bytes, padded_pixels, (groups - done) * group_bytes);
}

void shuffle(const uint8_t* pixels, Index groups, Index element_bytes, uint8_t* planes) {
  const Index group_bytes = 8 * element_bytes;
  Index done = 0;
  for (; done + row_bytes <= groups; done += row_bytes)
    shuffle_tile(pixels + done * group_bytes, element_bytes, planes + done, groups);
  if (done == groups) return;
  uint8_t padded_pixels[largest_tile_bytes] = {};
  uint8_t padded_planes[largest_tile_bytes];
  std::memcpy(padded_pixels, pixels + done * group_bytes, (groups - done) * group_bytes);
  shuffle_tile(padded_pixels, element_bytes, padded_planes, row_bytes);
  for (Index plane = 0; plane < group_bytes; ++plane)
    std::memcpy(planes + plane * groups + done, padded_planes + plane * row_bytes, groups - done);
}

}  // namespace ringfold::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "base/error.hpp"

namespace ringfold::codec {
namespace {

Index groups_in(ByteView block, Index element_bytes) {
  if (element_bytes != 1 && element_bytes != 2 && element_bytes != 4 && element_bytes != 8)
    throw CorruptData("bitshuffle elements of {} bytes are not pixels", element_bytes);
  return std::ssize(block) / (8 * element_bytes);
}

}  // namespace

HWY_EXPORT(unshuffle);
HWY_EXPORT(shuffle);

void unshuffle_block(ByteView planes, Index element_bytes, std::span<std::byte> pixels) {
  RINGFOLD_FOR_TARGET(unshuffle)
  (reinterpret_cast<const std::uint8_t*>(planes.data()), groups_in(planes, element_bytes), element_bytes,
   reinterpret_cast<std::uint8_t*>(pixels.data()));
}

void shuffle_block(ByteView pixels, Index element_bytes, std::span<std::byte> planes) {
  RINGFOLD_FOR_TARGET(shuffle)
  (reinterpret_cast<const std::uint8_t*>(pixels.data()), groups_in(pixels, element_bytes), element_bytes,
   reinterpret_cast<std::uint8_t*>(planes.data()));
}

void decode_planes(ByteStream& chunk, Encoding encoding, Index element_bytes, std::span<std::byte> pixels) {
  BlockReader reader(chunk, element_bytes, std::ssize(pixels) / element_bytes, encoding);
  AlignedVector<std::byte> buffer;
  while (reader.next_elements() > 0) {
    const ByteView block = reader.next_block(buffer);
    unshuffle_block(block, element_bytes, pixels.first(block.size()));
    pixels = pixels.subspan(block.size());
  }
  const ByteView rest = reader.rest(buffer);
  std::copy(rest.begin(), rest.end(), pixels.begin());
  chunk.confirm();
}

}  // namespace ringfold::codec
#endif
