#include "compute/codec/inflater.hpp"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>

#include "base/buffer.hpp"
#include "base/error.hpp"

namespace ringfold::codec {

struct Inflater::State {
  std::unique_ptr<ByteStream> deflated;
  z_stream stream{};
  Index consumed = 0;
  Index position = 0;
  std::uint32_t crc = 0;

  void restart() {
    inflateReset(&stream);
    consumed = position = 0;
    crc = 0;
  }

  void inflate_next(std::span<std::byte> out) {
    constexpr std::size_t piece = 1 << 18;  // Still in the cache when its checksum is taken.
    while (!out.empty()) {
      const ByteView in = deflated->window(consumed, 1);
      stream.next_in = reinterpret_cast<const Bytef*>(in.data());
      stream.avail_in = std::min(in.size(), piece);
      stream.next_out = reinterpret_cast<Bytef*>(out.data());
      stream.avail_out = std::min(out.size(), piece);
      const int status = inflate(&stream, Z_NO_FLUSH);
      const Index written = reinterpret_cast<std::byte*>(stream.next_out) - out.data();
      consumed += reinterpret_cast<const std::byte*>(stream.next_in) - in.data();
      crc = libdeflate_crc32(crc, out.data(), written);
      position += written;
      out = out.subspan(written);
      if (status != Z_OK && !out.empty()) {
        throw CorruptData("corrupt deflate data after {} bytes: {}", position,
                          stream.msg != nullptr ? stream.msg : "the stream ends early");
      }
    }
  }
};

Inflater::Inflater(std::unique_ptr<ByteStream> deflated) : state_(std::make_unique<State>()) {
  state_->deflated = std::move(deflated);
  if (inflateInit2(&state_->stream, -MAX_WBITS) != Z_OK) throw Failed("zlib cannot start: out of memory");
}

Inflater::~Inflater() { inflateEnd(&state_->stream); }

void Inflater::read(Index offset, std::span<std::byte> out) {
  if (offset < state_->position) state_->restart();
  Buffer skipped;
  while (state_->position < offset)
    state_->inflate_next(skipped.take(std::min<Index>(offset - state_->position, 1 << 18)));
  state_->inflate_next(out);
}

std::uint32_t Inflater::crc32() const { return state_->crc; }

}  // namespace ringfold::codec
