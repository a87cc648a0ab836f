// Checksums that are appended to a chunk.
#include <algorithm>
#include <array>

#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

/// HDF5's variant: big-endian words, and a non-zero multiple of 65535 stays 65535.
std::uint32_t fletcher32(ByteView bytes) {
  const auto fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  while (!bytes.empty()) {
    const ByteView piece = take(bytes, std::min<Index>(std::ssize(bytes), 1 << 20));  // No sum can overflow.
    const auto* data = reinterpret_cast<const std::uint8_t*>(piece.data());
    for (std::size_t i = 0; i + 1 < piece.size(); i += 2) high += low += data[i] << 8 | data[i + 1];
    if (piece.size() % 2 != 0) high += low += data[piece.size() - 1] << 8;
    low = fold(low);
    high = fold(high);
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

/// Castagnoli's polynomial, eight bytes a turn.
std::uint32_t crc32c(ByteView bytes) {
  static constexpr auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> result{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
        table[byte] = crc;
      }
    }
    return result;
  }();
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (std::size_t i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> 8 * i & 255];
  }
  for (const std::byte byte : bytes)
    crc = crc >> 8 ^ tables[0][(crc ^ std::to_integer<std::uint32_t>(byte)) & 255];
  return ~crc;
}

std::uint32_t checksum_of(const Step& step, ByteView bytes) {
  return step.kind == Kind::fletcher32 ? fletcher32(bytes) : crc32c(bytes);
}

}  // namespace

Index decode_checksum(const Step& step, ByteView in, Out out) {
  std::uint32_t stored = 0;
  if (in.size() < sizeof stored) throw CorruptData("the checksum is missing");
  const ByteView body = in.first(in.size() - sizeof stored);
  std::memcpy(&stored, in.data() + body.size(), sizeof stored);
  if (checksum_of(step, body) != stored) throw CorruptData("the checksum does not match");
  return copy_bytes(body, out);
}

Index encode_checksum(const Step& step, ByteView in, Out out) {
  const std::uint32_t sum = checksum_of(step, in);
  std::memcpy(out.data() + in.size(), &sum, sizeof sum);
  return copy_bytes(in, out) + Index{sizeof sum};
}

}  // namespace ringfold::codec
