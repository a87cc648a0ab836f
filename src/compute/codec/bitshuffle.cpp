// The chunk layout of HDF5 filter 32008 around the bit planes of bit_planes.hpp.
#include "compute/codec/bit_planes.hpp"

#include <algorithm>

#include "base/buffer.hpp"
#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

constexpr Index header_bytes = 12;

Index checked_block_bytes(Index block_bytes, Index element_bytes) {
  if (element_bytes != 1 && element_bytes != 2 && element_bytes != 4 && element_bytes != 8)
    throw CorruptData("elements of {} bytes are not pixels", element_bytes);
  if (block_bytes < 0 || block_bytes % (8 * element_bytes) != 0)
    throw CorruptData("a block of {} bytes is not a multiple of 8 elements", block_bytes);
  return block_bytes == 0 ? 8192 : block_bytes;
}

/// Visits each block as (offset, bytes). Returns where the last few elements, which are not shuffled, begin.
template <class Visit>
Index for_each_block(Index size, Index block_bytes, Index element_bytes, Visit visit) {
  const Index shuffled = size - size % (8 * element_bytes);
  for (Index offset = 0; offset < shuffled; offset += block_bytes)
    visit(offset, std::min(block_bytes, shuffled - offset));
  return shuffled;
}

}  // namespace

Index decode_bitshuffle(const Step& step, ByteView in, Out out) {
  const ByteView chunk = in;
  const bool compressed = step.kind != Kind::bitshuffle;
  out = room_for(compressed ? take_big_endian(in, 8) : std::ssize(in), out);
  const Index block_bytes =
      checked_block_bytes(compressed ? take_big_endian(in, 4) : step.block_bytes, step.element_bytes);
  if (compressed && std::ssize(out) % step.element_bytes == 0) {
    MemoryStream stream(chunk);
    decode_planes(stream,
                  step.kind == Kind::bitshuffle_lz4 ? Encoding::bitshuffle_lz4 : Encoding::bitshuffle_zstd,
                  step.element_bytes, out);
    return std::ssize(out);
  }
  Buffer buffer;
  const Index tail =
      for_each_block(std::ssize(out), block_bytes, step.element_bytes, [&](Index at, Index size) {
        ByteView block = take(in, compressed ? take_big_endian(in, 4) : size);
        if (compressed) {
          const Out planes = buffer.take(size);
          expect_size(step.kind == Kind::bitshuffle_zstd ? decode_zstd(step, block, planes)
                                                         : decode_lz4(block, planes),
                      size);
          block = planes;
        }
        unshuffle_block(block, step.element_bytes, out.subspan(at, size));
      });
  return tail + copy_bytes(take(in, std::ssize(out) - tail), out.subspan(tail));
}

Index encode_bitshuffle(const Step& step, ByteView in, Out out) {
  const bool compressed = step.kind != Kind::bitshuffle;
  const Index block_bytes = checked_block_bytes(step.block_bytes, step.element_bytes);
  Index written = 0;
  if (compressed) {
    put_big_endian(std::ssize(in), out.first(8));
    put_big_endian(block_bytes, out.subspan(8, 4));
    written = header_bytes;
  }
  Buffer buffer;
  const Index tail =
      for_each_block(std::ssize(in), block_bytes, step.element_bytes, [&](Index at, Index size) {
        const Out planes = compressed ? buffer.take(size) : out.subspan(written, size);
        shuffle_block(in.subspan(at, size), step.element_bytes, planes);
        if (compressed) {
          const Out rest = out.subspan(written + 4);
          size =
              step.kind == Kind::bitshuffle_zstd ? encode_zstd(step, planes, rest) : encode_lz4(planes, rest);
          put_big_endian(size, out.subspan(written, 4));
          written += 4;
        }
        written += size;
      });
  return written + copy_bytes(in.subspan(tail), out.subspan(written));
}

}  // namespace ringfold::codec
