#include "compute/codec/codec.hpp"

#include <algorithm>
#include <array>

#include "base/buffer.hpp"
#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

struct Method {
  std::string_view name;
  StepFunction* decode;
  StepFunction* encode;
};

const Method& method_of(Kind kind) {
  static constexpr std::array<Method, 17> methods{{
      {"bitshuffle", decode_bitshuffle, encode_bitshuffle},
      {"bitshuffle-lz4", decode_bitshuffle, encode_bitshuffle},
      {"bitshuffle-zstd", decode_bitshuffle, encode_bitshuffle},
      {"lz4", decode_lz4_blocks, encode_lz4_blocks},
      {"lz4", decode_lz4_sized, encode_lz4_sized},
      {"zstd", decode_zstd, encode_zstd},
      {"blosc", decode_blosc, encode_blosc},
      {"blosc2", decode_blosc2, nullptr},
      {"deflate", decode_deflate, encode_deflate},
      {"gzip", decode_deflate, encode_deflate},
      {"deflate", decode_deflate, encode_deflate},
      {"lzf", decode_lzf, nullptr},
      {"shuffle", decode_shuffle, encode_shuffle},
      {"fletcher32", decode_checksum, encode_checksum},
      {"crc32c", decode_checksum, encode_checksum},
      {"big-endian", swap_bytes, swap_bytes},
      {"transpose", decode_transpose, nullptr},
  }};
  return methods.at(static_cast<std::size_t>(kind));
}

/// No step makes `size` bytes longer than this.
Index encoded_bound(const Step& step, Index size) {
  constexpr Index per_block = 64;
  const Index blocks = size / (step.block_bytes > 0 ? step.block_bytes : 1024) + 16;
  return size + size / 64 + blocks * per_block;
}

/// The same before a chunk is read, when its block size is unknown. Blocks of eight bytes, the smallest
/// that bitshuffle has, nearly triple noise. The room is only touched as far as it is needed.
Index stored_bound(Kind kind, Index size) {
  const bool in_blocks =
      kind == Kind::bitshuffle_lz4 || kind == Kind::bitshuffle_zstd || kind == Kind::lz4_blocks;
  return encoded_bound({}, in_blocks ? 3 * size : size);
}

/// Steps between the first and the last write to these in turn.
std::array<Buffer, 2>& scratch() {
  thread_local std::array<Buffer, 2> buffers;
  return buffers;
}

}  // namespace

std::string name_of(const Chain& chain) {
  std::string name;
  for (const Step& step : chain) name.append(name.empty() ? "" : " + ").append(method_of(step.kind).name);
  return name.empty() ? "none" : name;
}

bool is_available(Kind kind) { return kind != Kind::blosc2 || has_blosc2(); }

void decode(const Chain& chain, std::uint32_t skipped, ByteView stored, std::span<std::byte> out) {
  std::vector<std::pair<const Step*, Index>> applied;  // Each with the most that it can have been given.
  Index bound = std::ssize(out);
  const Index most = 16 * bound + 65536;  // However long a chain the file claims.
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (i < 32 && (skipped >> i & 1U) != 0) continue;
    if (chain[i].element_bytes < 1) throw CorruptData("a filter claims elements of no size");
    applied.emplace_back(&chain[i], bound);
    bound = std::min(stored_bound(chain[i].kind, bound), most);
  }
  if (applied.empty()) expect_size(copy_bytes(stored, out), std::ssize(out));
  for (auto i = std::ssize(applied) - 1; i >= 0; --i) {
    const Step& step = *applied[i].first;
    const Method& method = method_of(step.kind);
    const Out target = i == 0 ? out : scratch()[i % 2].take(applied[i].second);
    try {
      stored = target.first(method.decode(step, stored, target));
      if (i == 0) expect_size(std::ssize(stored), std::ssize(out));
    } catch (const CorruptData& error) {
      throw CorruptData("corrupt {} data: {}", method.name, error.what());
    }
  }
}

void encode(const Chain& chain, ByteView pixels, Bytes& stored) {
  std::size_t turn = 0;
  for (const Step& step : chain) {
    const Method& method = method_of(step.kind);
    if (method.encode == nullptr) throw Failed("{} can be read but not written", method.name);
    const Out target = scratch()[turn++ % 2].take(encoded_bound(step, std::ssize(pixels)));
    pixels = target.first(method.encode(step, pixels, target));
  }
  stored.assign(pixels.begin(), pixels.end());
}

}  // namespace ringfold::codec
