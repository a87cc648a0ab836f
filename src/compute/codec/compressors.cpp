// The general-purpose compressors.
#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

int capacity_of(Out out) { return static_cast<int>(std::min<std::size_t>(out.size(), INT_MAX)); }
const char* chars(ByteView in) { return reinterpret_cast<const char*>(in.data()); }
char* chars(Out out) { return reinterpret_cast<char*>(out.data()); }

template <class T, class Result>
auto owned(T* pointer, Result (*release)(T*)) {
  if (pointer == nullptr) throw Failed("a compression library cannot start: bad level, or out of memory");
  return std::unique_ptr<T, Result (*)(T*)>(pointer, release);
}

}  // namespace

Index decode_lz4(ByteView in, Out out) {
  const int size = in.size() > INT_MAX ? -1
                                       : LZ4_decompress_safe(chars(in), chars(out),
                                                             static_cast<int>(in.size()), capacity_of(out));
  if (size < 0) throw CorruptData("an LZ4 block is damaged");
  return size;
}

Index encode_lz4(ByteView in, Out out) {
  const int size =
      in.size() > LZ4_MAX_INPUT_SIZE
          ? 0
          : LZ4_compress_default(chars(in), chars(out), static_cast<int>(in.size()), capacity_of(out));
  if (size <= 0) throw Failed("LZ4 cannot compress {} bytes at once; use smaller chunks", in.size());
  return size;
}

Index decode_lz4_blocks(const Step& /*step*/, ByteView in, Out out) {
  out = room_for(take_big_endian(in, 8), out);
  const Index block_bytes = take_big_endian(in, 4);
  if (block_bytes == 0) throw CorruptData("its blocks have no size");
  for (Index at = 0; at < std::ssize(out); at += block_bytes) {
    const Out block = out.subspan(at, std::min(block_bytes, std::ssize(out) - at));
    const ByteView stored = take(in, take_big_endian(in, 4));
    const bool is_raw = stored.size() == block.size();
    expect_size(is_raw ? copy_bytes(stored, block) : decode_lz4(stored, block), std::ssize(block));
  }
  return std::ssize(out);
}

Index encode_lz4_blocks(const Step& step, ByteView in, Out out) {
  const Index block_bytes =
      std::min(step.block_bytes > 0 ? step.block_bytes : Index{1} << 30, std::max<Index>(std::ssize(in), 1));
  put_big_endian(std::ssize(in), out.first(8));
  put_big_endian(block_bytes, out.subspan(8, 4));
  Index written = 12;
  while (!in.empty()) {
    const ByteView block = take(in, std::min(block_bytes, std::ssize(in)));
    Index size = encode_lz4(block, out.subspan(written + 4));
    if (size >= std::ssize(block)) size = copy_bytes(block, out.subspan(written + 4));
    put_big_endian(size, out.subspan(written, 4));
    written += 4 + size;
  }
  return written;
}

Index decode_lz4_sized(const Step& /*step*/, ByteView in, Out out) {
  std::uint32_t size = 0;
  std::memcpy(&size, take(in, sizeof size).data(), sizeof size);
  expect_size(decode_lz4(in, room_for(size, out)), size);
  return size;
}

Index encode_lz4_sized(const Step& /*step*/, ByteView in, Out out) {
  const auto size = static_cast<std::uint32_t>(in.size());
  std::memcpy(out.data(), &size, sizeof size);
  return Index{sizeof size} + encode_lz4(in, out.subspan(sizeof size));
}

Index decode_zstd(const Step& /*step*/, ByteView in, Out out) {
  thread_local const auto context = owned(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::size_t size = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), in.size());
  if (ZSTD_isError(size) != 0) throw CorruptData(ZSTD_getErrorName(size));
  return static_cast<Index>(size);
}

Index encode_zstd(const Step& step, ByteView in, Out out) {
  thread_local const auto context = owned(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), out.data(), out.size(), in.data(), in.size(), step.level);
  if (ZSTD_isError(size) != 0) throw Failed("zstd cannot compress: {}", ZSTD_getErrorName(size));
  return static_cast<Index>(size);
}

Index decode_blosc(const Step& /*step*/, ByteView in, Out out) {
  if (in.size() < BLOSC_MIN_HEADER_LENGTH) throw CorruptData("its header is cut short");
  // Blosc trusts the stored size in the header, and some writers pad the chunk beyond it.
  std::size_t size = 0;
  std::size_t stored = 0;
  std::size_t block = 0;
  blosc_cbuffer_sizes(in.data(), &size, &stored, &block);
  if (stored > in.size() || blosc_cbuffer_validate(in.data(), stored, &size) < 0)
    throw CorruptData("its header does not fit its {} bytes", in.size());
  out = room_for(static_cast<Index>(size), out);
  const int written = blosc_decompress_ctx(in.data(), out.data(), out.size(), 1);
  if (written < 0) throw CorruptData("the library gives error {}", written);
  return written;
}

Index encode_blosc(const Step& step, ByteView in, Out out) {
  const int size =
      blosc_compress_ctx(step.level > 0 ? step.level : 5, BLOSC_BITSHUFFLE, step.element_bytes, in.size(),
                         in.data(), out.data(), capacity_of(out), "lz4", step.block_bytes, 1);
  if (size <= 0) throw Failed("Blosc cannot compress {} bytes at once; use smaller chunks", in.size());
  return size;
}

Index decode_deflate(const Step& step, ByteView in, Out out) {
  thread_local const auto context = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate = step.kind == Kind::zlib   ? libdeflate_zlib_decompress
                       : step.kind == Kind::gzip ? libdeflate_gzip_decompress
                                                 : libdeflate_deflate_decompress;
  std::size_t size = 0;
  const auto result = inflate(context.get(), in.data(), in.size(), out.data(), out.size(), &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) throw CorruptData("it holds more than {} bytes", out.size());
  if (result != LIBDEFLATE_SUCCESS) throw CorruptData("the stream or its checksum is damaged");
  return static_cast<Index>(size);
}

Index encode_deflate(const Step& step, ByteView in, Out out) {
  const auto context =
      owned(libdeflate_alloc_compressor(step.level > 0 ? step.level : 4), libdeflate_free_compressor);
  const auto deflate = step.kind == Kind::zlib   ? libdeflate_zlib_compress
                       : step.kind == Kind::gzip ? libdeflate_gzip_compress
                                                 : libdeflate_deflate_compress;
  const std::size_t size = deflate(context.get(), in.data(), in.size(), out.data(), out.size());
  if (size == 0) throw Failed("deflate cannot compress {} bytes", in.size());
  return static_cast<Index>(size);
}

/// Written out because liblzf is missing from most clusters and from conda-forge, and is no faster.
Index decode_lzf(const Step& /*step*/, ByteView in, Out out) {
  Index written = 0;
  while (!in.empty()) {
    const Index control = take_big_endian(in, 1);
    if (control < 32) {
      written += copy_bytes(take(in, control + 1), out.subspan(written));
      continue;
    }
    const Index length = (control >> 5) + (control >> 5 == 7 ? take_big_endian(in, 1) : 0) + 2;
    const Index distance = ((control & 31) << 8) + take_big_endian(in, 1) + 1;
    if (distance > written) throw CorruptData("a match starts before the chunk does");
    std::byte* const to = room_for(length, out.subspan(written)).data();
    // Each copy doubles what the next may take without overlap.
    for (Index done = 0; done < length;) {
      const Index count = std::min(distance + done, length - done);
      std::memcpy(to + done, to - distance, count);
      done += count;
    }
    written += length;
  }
  return written;
}

}  // namespace ringfold::codec
