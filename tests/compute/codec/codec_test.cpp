#include "compute/codec/codec.hpp"

#include <gtest/gtest.h>

#include <random>
#include <string_view>

#include "base/error.hpp"
#include "compute/codec/inflater.hpp"

namespace ringfold::codec {
namespace {

Bytes bytes_of(std::string_view text) {
  const ByteView view = std::as_bytes(std::span(text));
  return {view.begin(), view.end()};
}

Bytes noise(Index size, unsigned levels, unsigned seed) {
  std::mt19937 random(seed);
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() % levels);
  return bytes;
}

Bytes encoded(const Chain& chain, const Bytes& plain) {
  Bytes stored;
  encode(chain, plain, stored);
  return stored;
}

Bytes decoded(const Chain& chain, const Bytes& stored, Index size, std::uint32_t skipped = 0) {
  Bytes plain(size);
  decode(chain, skipped, stored, plain);
  return plain;
}

const std::vector<Kind> writable{Kind::bitshuffle,  Kind::bitshuffle_lz4, Kind::bitshuffle_zstd,
                                 Kind::lz4_blocks,  Kind::lz4_sized,      Kind::zstd,
                                 Kind::blosc,       Kind::zlib,           Kind::gzip,
                                 Kind::raw_deflate, Kind::shuffle,        Kind::fletcher32,
                                 Kind::crc32c,      Kind::byte_swap};

TEST(Codec, ChainsUndoThemselves) {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 300; ++trial) {
    const Index width = 1 << random() % 4;
    Chain chain;
    for (auto steps = random() % 4; steps > 0; --steps)
      chain.push_back({writable[random() % writable.size()], width});
    const Bytes plain = noise(width * (1 + random() % 5000), trial % 2 == 0 ? 3 : 256, trial);
    ASSERT_EQ(decoded(chain, encoded(chain, plain), std::ssize(plain)), plain) << name_of(chain);
  }
}

TEST(Codec, TinyBlocksOfNoiseGrowAndStillPassThroughAnotherStep) {
  const Bytes plain = noise(40000, 256, 1);
  for (const Kind first : {Kind::bitshuffle_lz4, Kind::bitshuffle_zstd, Kind::lz4_blocks}) {
    for (const Kind second : {Kind::fletcher32, Kind::zlib}) {
      const Chain chain{{first, 1, 0, 8}, {second}};
      EXPECT_EQ(decoded(chain, encoded(chain, plain), std::ssize(plain)), plain) << name_of(chain);
    }
  }
}

TEST(Codec, AChunkOfAnotherSizeOrCutShortIsCorrupt) {
  const Bytes plain = noise(20000, 5, 2);
  for (const Kind kind : writable) {
    const Chain chain{{kind, 4}};
    Bytes stored = encoded(chain, plain);
    EXPECT_THROW(decoded(chain, stored, 19996), CorruptData) << name_of(chain);
    EXPECT_THROW(decoded(chain, stored, 20004), CorruptData) << name_of(chain);
    for (const std::size_t size : {stored.size() - 5, stored.size() / 2, std::size_t{3}, std::size_t{0}}) {
      stored.resize(size);
      EXPECT_THROW(decoded(chain, stored, 20000), CorruptData) << name_of(chain) << " cut to " << size;
    }
  }
}

TEST(Codec, SkippedStepsAreNotUndone) {
  const Bytes plain = noise(400, 5, 3);
  const Chain chain{{Kind::shuffle, 4}, {Kind::zlib}};
  EXPECT_EQ(decoded(chain, encoded({chain[0]}, plain), 400, 0b10), plain);
  EXPECT_EQ(decoded(chain, encoded({chain[1]}, plain), 400, 0b01), plain);
  EXPECT_EQ(decoded(chain, plain, 400, 0b11), plain);
}

TEST(Codec, Crc32cHasItsPublishedCheckValue) {
  EXPECT_EQ(encoded({{Kind::crc32c}}, bytes_of("123456789")), bytes_of("123456789\x83\x92\x06\xE3"));
}

TEST(Codec, Fletcher32KeepsAMultipleOf65535) {
  EXPECT_EQ(encoded({{Kind::fletcher32}}, bytes_of("\xFF\xFF")), bytes_of("\xFF\xFF\xFF\xFF\xFF\xFF"));
}

TEST(Codec, BytesMoveAsTheirNamesSay) {
  EXPECT_EQ(decoded({{Kind::shuffle, 2}}, bytes_of("abcABC."), 7), bytes_of("aAbBcC."));
  EXPECT_EQ(decoded({{Kind::byte_swap, 4}}, bytes_of("abcdABCD"), 8), bytes_of("dcbaDCBA"));
  const Step fortran{.kind = Kind::transpose, .shape = {2, 3}, .order = {1, 0}};
  EXPECT_EQ(decoded({fortran}, bytes_of("adbecf"), 6), bytes_of("abcdef"));
  const Step frames_fastest{.kind = Kind::transpose, .shape = {2, 2, 3}, .order = {1, 2, 0}};
  EXPECT_EQ(decoded({frames_fastest}, bytes_of("aAbBcCdDeEfF"), 12), bytes_of("abcdefABCDEF"));
}

TEST(Codec, AnLzfMatchMayOverlapItselfButNotStartBeforeTheChunk) {
  EXPECT_EQ(decoded({{Kind::lzf}}, bytes_of("\x01xy\xA0\x01"), 9), bytes_of("xyxyxyxyx"));
  EXPECT_THROW(decoded({{Kind::lzf}}, bytes_of("\x01xy\xA0\x02"), 9), CorruptData);
}

TEST(Inflater, ReadsForwardsAndBackwards) {
  const Bytes plain = noise(900000, 4, 4);
  const Bytes stored = encoded({{Kind::raw_deflate}}, plain);
  Inflater inflater(std::make_unique<MemoryStream>(stored));
  Bytes piece(1000);
  for (const Index offset : {5, 600000, 1005, 899000}) {
    inflater.read(offset, piece);
    EXPECT_TRUE(std::equal(piece.begin(), piece.end(), plain.begin() + offset)) << offset;
  }
  EXPECT_THROW(inflater.read(899500, piece), CorruptData);
}

}  // namespace
}  // namespace ringfold::codec
