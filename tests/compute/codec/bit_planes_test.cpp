#include <blosc.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "compute/codec/bit_planes.hpp"
#include "compute/codec/block_reader.hpp"
#include "compute/codec/lz4_decoder.hpp"
#include "compute/codec/support.hpp"

namespace ringfold::codec {
namespace {

/// Noise and repeats of every short period, so that all kinds of LZ4 sequence occur.
Bytes repetitive_bytes(std::mt19937& random, Index size) {
  Bytes bytes;
  while (std::ssize(bytes) < size) {
    const Index period = 1 + random() % (random() % 2 == 0 ? 4 : 140);
    for (Index i = 0; i < period; ++i) bytes.push_back(static_cast<std::byte>(random()));
    const Index repeats = random() % (random() % 2 == 0 ? 20 : 700);
    for (Index i = 0; i < repeats; ++i) bytes.push_back(bytes[bytes.size() - period]);
  }
  bytes.resize(size);
  return bytes;
}

bool decode(Bytes stored, Bytes& plain) {
  const Index stored_size = std::ssize(stored);
  const Index plain_size = std::ssize(plain);
  stored.resize(stored_size + lz4_padding);
  plain.resize(plain_size + lz4_padding);
  const bool good = decode_lz4_block(stored.data(), stored_size, plain.data(), plain_size) == plain_size;
  plain.resize(plain_size);
  return good;
}

TEST(Lz4, DecodesWhatLiblz4Wrote) {
  test::for_each_target([](const char* target) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 400; ++trial) {
      const Bytes plain = repetitive_bytes(random, 1 + random() % 9000);
      Bytes decoded(plain.size());
      ASSERT_TRUE(decode(test::compress_with_liblz4(plain), decoded)) << target;
      ASSERT_EQ(decoded, plain) << target;
    }
  });
}

TEST(Lz4, DecodesTheShortSequencesOfAThinPlane) {
  test::for_each_target([](const char* target) {
    std::mt19937 random(6);
    for (const unsigned one_in : {2, 4, 9, 30}) {
      Bytes plain(30000);
      for (std::byte& byte : plain)
        byte = static_cast<std::byte>(random() % one_in == 0 ? 1 << random() % 3 : 0);
      Bytes decoded(plain.size());
      ASSERT_TRUE(decode(test::compress_with_liblz4(plain), decoded)) << target;
      ASSERT_EQ(decoded, plain) << target;
    }
  });
}

TEST(Lz4, RejectsEveryTruncationAndAWrongSize) {
  test::for_each_target([](const char* target) {
    std::mt19937 random(2);
    const Bytes stored = test::compress_with_liblz4(repetitive_bytes(random, 3000));
    for (Index size = 0; size < std::ssize(stored); ++size) {
      Bytes decoded(3000);
      ASSERT_FALSE(decode({stored.begin(), stored.begin() + size}, decoded)) << target << " " << size;
    }
    for (const Index size : {0, 2999, 3001}) {
      Bytes decoded(size);
      EXPECT_FALSE(decode(stored, decoded)) << target;
    }
  });
}

TEST(Lz4, StopsEarlyOnlyWhereTheRemainingPlanesRepeatTheLast) {
  test::for_each_target([](const char* target) {
    std::mt19937 random(5);
    constexpr Index plane = 256;
    Index stopped_early = 0;
    for (int trial = 0; trial < 500; ++trial) {
      Bytes plain = repetitive_bytes(random, 300 + random() % 3000);
      const Index period = trial % 4 == 0 ? 1 + random() % 300 : 1 << random() % 9;
      while (plain.size() < 32 * plane) plain.push_back(plain[plain.size() - period]);
      if (trial % 3 == 0) plain[plain.size() - 1 - random() % 8] ^= std::byte{4};
      Bytes stored = test::compress_with_liblz4(plain);
      stored.resize(stored.size() + lz4_padding);
      Bytes decoded(plain.size() + lz4_padding);
      const Index written = decode_lz4_block(stored.data(), std::ssize(stored) - lz4_padding, decoded.data(),
                                             32 * plane, plane);
      ASSERT_TRUE(written > 0 && written % plane == 0) << target;
      stopped_early += static_cast<Index>(written < 32 * plane);
      decoded.resize(written);
      while (decoded.size() < plain.size()) decoded.push_back(decoded[decoded.size() - plane]);
      ASSERT_EQ(decoded, plain) << target;
    }
    EXPECT_GT(stopped_early, 100);
  });
}

TEST(Bitshuffle, MatchesTheBitByBitDefinition) {
  test::for_each_target([](const char* target) {
    std::mt19937 random(3);
    for (const Index element_bytes : {1, 2, 4, 8}) {
      for (const Index elements : {8, 504, 512, 520, 2048, 2616}) {
        const Bytes pixels = repetitive_bytes(random, elements * element_bytes);
        const Bytes planes = test::shuffle_bit_by_bit(pixels, element_bytes);
        Bytes result(pixels.size());
        shuffle_block(pixels, element_bytes, result);
        ASSERT_EQ(result, planes) << target;
        unshuffle_block(planes, element_bytes, result);
        ASSERT_EQ(result, pixels) << target;
      }
    }
  });
}

TEST(Bitshuffle, DecodesAChunkWithAShortBlockAndARest) {
  std::mt19937 random(4);
  const Bytes pixels = repetitive_bytes(random, Index{4} * (2 * 2048 + 568 + 2));
  Bytes chunk = test::bitshuffle_chunk(pixels, 4, 2048);
  std::fill_n(chunk.begin() + 8, 4, std::byte{});  // A block size of 0 means 8192 bytes.
  Bytes decoded(pixels.size());
  MemoryStream whole(chunk);
  decode_planes(whole, Encoding::bitshuffle_lz4, 4, decoded);
  EXPECT_EQ(decoded, pixels);

  for (std::size_t size = 0; size < chunk.size(); size += 7) {
    MemoryStream cut(ByteView(chunk).first(size));
    EXPECT_THROW(decode_planes(cut, Encoding::bitshuffle_lz4, 4, decoded), CorruptData) << size;
  }
  decoded.resize(pixels.size() + 4);
  EXPECT_THROW(decode_planes(whole, Encoding::bitshuffle_lz4, 4, decoded), CorruptData);
}

TEST(BloscPlanes, AgreeWithTheLibraryOnWholeAndDamagedChunks) {
  std::mt19937 random(7);
  Index ours = 0;
  for (int trial = 0; trial < 120; ++trial) {
    const Index element_bytes = 1 << random() % 4;
    const Bytes pixels =
        repetitive_bytes(random, element_bytes * (trial % 2 == 0 ? 8 : 1) * (3000 + random() % 20000));
    Bytes chunk(pixels.size() + BLOSC_MAX_OVERHEAD);
    const std::array compressors{"lz4", "lz4hc", "zstd", "blosclz"};
    chunk.resize(blosc_compress_ctx(3, BLOSC_BITSHUFFLE, element_bytes, pixels.size(), pixels.data(),
                                    chunk.data(), chunk.size(), compressors[random() % 4],
                                    64 * (1 + random() % 40), 1 + trial % 3));
    if (!is_blosc_planes(chunk, element_bytes)) continue;
    ++ours;
    Bytes decoded(pixels.size());
    MemoryStream stream(chunk);
    decode_planes(stream, Encoding::blosc_planes, element_bytes, decoded);
    ASSERT_EQ(decoded, pixels) << trial;

    chunk[BLOSC_MIN_HEADER_LENGTH + random() % 60] ^= static_cast<std::byte>(1 << random() % 8);
    Bytes theirs(pixels.size());
    const bool is_sound = blosc_decompress_ctx(chunk.data(), theirs.data(), theirs.size(), 1) > 0;
    try {
      decode_planes(stream, Encoding::blosc_planes, element_bytes, decoded);
      EXPECT_TRUE(is_sound && decoded == theirs) << trial;
    } catch (const CorruptData& error) {
      EXPECT_TRUE(!is_sound || theirs != pixels) << error.what();
    }
  }
  EXPECT_GT(ours, 40);
}

}  // namespace
}  // namespace ringfold::codec
