// A bitshuffle-LZ4 chunk through the fused loop must do what the same chunk does when decoded first.
// The first byte chooses the pixel type.
#include <cstdlib>

#include "base/error.hpp"
#include "compute/codec/bit_planes.hpp"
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

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  static kernel::Engine engine = make_engine({{{4}}});
  const auto type = static_cast<PixelType>(data[0] % 10);
  MemoryStream chunk(std::as_bytes(std::span(data + 1, size - 1)));
  Bytes decoded(pixels * size_of(type));
  MemoryStream plain(decoded);
  std::vector<Frame> frames{{&chunk, Encoding::bitshuffle_lz4, type, {}},
                            {&plain, Encoding::pixels, type, {}}};
  try {
    codec::decode_planes(chunk, Encoding::bitshuffle_lz4, size_of(type), decoded);
  } catch (const CorruptData& error) {
    frames[1].error = error.what();
  }
  Bytes rows(32);
  engine.begin(rows);
  engine.integrate(0, frames, std::vector<kernel::FrameUse>{{0}, {1}});
  engine.finish();
  if (frames[0].error != frames[1].error || !std::equal(rows.begin(), rows.begin() + 16, rows.begin() + 16))
    std::abort();
  return 0;
}
