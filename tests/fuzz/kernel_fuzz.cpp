// A chunk of bit planes through the fused loop must do what the same chunk does when decoded first, and a
// Blosc chunk must decode as the library has it. The first byte chooses the pixel type and the encoding.
#include <cstdlib>

#include "base/error.hpp"
#include "compute/codec/bit_planes.hpp"
#include "compute/codec/codec.hpp"
#include "compute/kernel/engine.hpp"

namespace {

using namespace ringfold;

constexpr Index pixels = 1024 + 24 + 3;

kernel::Engine make_engine(const std::vector<matrix::OutputRule>& rules) {
  matrix::Columns columns{{0}, {}, std::vector<float>(pixels, 1), std::vector<float>(pixels, 1), {}};
  for (std::uint32_t i = 0; i < pixels; ++i) {
    columns.start.push_back(i + 1);
    columns.bin.push_back(i % 4);
  }
  static const Bytes slab = kernel::pack_slab({pixels, {}, {columns}}, rules);
  return {rules, {{pixels, {slab}, {}}}, false};
}

/// We do not insist on LZ4's margins at the end of a block, so the library may refuse more.
void expect_same_from_blosc(ByteView chunk, const Bytes& ours) {
  Bytes theirs(ours.size());
  try {
    codec::decode({{codec::Kind::blosc}}, 0, chunk, theirs);
  } catch (const CorruptData&) {
    return;
  }
  if (theirs != ours) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  static kernel::Engine engine = make_engine({{{4}}});
  const auto type = static_cast<PixelType>(data[0] % 10);
  constexpr std::array encodings{Encoding::bitshuffle_lz4, Encoding::bitshuffle_zstd, Encoding::blosc_planes};
  const Encoding encoding = encodings[data[0] / 10 % 3];
  MemoryStream chunk(std::as_bytes(std::span(data + 1, size - 1)));
  Bytes decoded(pixels * size_of(type));
  MemoryStream plain(decoded);
  std::vector<Frame> frames{{&chunk, encoding, type, {}}, {&plain, Encoding::pixels, type, {}}};
  try {
    codec::decode_planes(chunk, encoding, size_of(type), decoded);
    if (encoding == Encoding::blosc_planes) expect_same_from_blosc(chunk.window(0, 0), decoded);
  } catch (const CorruptData& error) {
    frames[1].error = error.what();
  }
  // Two frames are taken one by one, and four in lanes.
  frames.resize(size % 2 == 0 ? 2 : 4, Frame(frames[1]));
  const std::array<kernel::FrameUse, 4> uses{{{0}, {1}, {2}, {3}}};
  Bytes rows(64);
  engine.begin(rows);
  engine.integrate(0, frames, std::span(uses).first(frames.size()));
  engine.finish();
  if (frames[0].error != frames[1].error || !std::equal(rows.begin(), rows.begin() + 16, rows.begin() + 16))
    std::abort();
  return 0;
}
