// The single steps behind codec.hpp. A decoder returns the bytes that it wrote, which `out` only bounds. An
// encoder likewise, into an `out` of at least encoded_bound() bytes.
#pragma once

#include <cstring>

#include "base/error.hpp"
#include "compute/codec/codec.hpp"

namespace ringfold::codec {

using Out = std::span<std::byte>;
using StepFunction = Index(const Step& step, ByteView in, Out out);

StepFunction decode_bitshuffle, encode_bitshuffle;
StepFunction decode_lz4_blocks, encode_lz4_blocks, decode_lz4_sized, encode_lz4_sized;
StepFunction decode_zstd, encode_zstd, decode_blosc, encode_blosc, decode_blosc2;
StepFunction decode_deflate, encode_deflate, decode_lzf;
StepFunction decode_shuffle, encode_shuffle, swap_bytes, decode_transpose;
StepFunction decode_checksum, encode_checksum;

/// One bare LZ4 block.
Index decode_lz4(ByteView in, Out out);
Index encode_lz4(ByteView in, Out out);

bool has_blosc2();

/// Cuts `count` bytes off the front of `in`.
inline ByteView take(ByteView& in, Index count) {
  if (count < 0 || count > std::ssize(in))
    throw CorruptData("the chunk claims {} more bytes but only {} remain", count, in.size());
  const ByteView front = in.first(count);
  in = in.subspan(count);
  return front;
}

inline Index take_big_endian(ByteView& in, Index width) {
  std::uint64_t value = 0;
  for (const std::byte byte : take(in, width)) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return static_cast<Index>(value);
}

inline void put_big_endian(Index value, Out out) {
  for (auto byte = out.rbegin(); byte != out.rend(); ++byte, value >>= 8)
    *byte = static_cast<std::byte>(value);
}

/// The part of `out` that a result of `size` bytes needs.
inline Out room_for(Index size, Out out) {
  if (size < 0 || size > std::ssize(out))
    throw CorruptData("the chunk claims to hold {} bytes, but {} are expected", size, out.size());
  return out.first(size);
}

inline void expect_size(Index found, Index expected) {
  if (found != expected) throw CorruptData("{} bytes were decoded where {} are expected", found, expected);
}

inline Index copy_bytes(ByteView in, Out out) {
  if (!in.empty()) std::memcpy(room_for(std::ssize(in), out).data(), in.data(), in.size());
  return std::ssize(in);
}

}  // namespace ringfold::codec
