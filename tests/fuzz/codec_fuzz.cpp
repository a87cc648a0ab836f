// The codec chain. The first bytes choose two steps, the element size and the decoded size. The rest is
// decoded as it is, and is also encoded and decoded again.
#include <cstdlib>

#include "base/error.hpp"
#include "compute/codec/codec.hpp"
#include "compute/codec/inflater.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  using codec::Kind;
  if (size < 6) return 0;
  const Index width = 1 << data[2] % 4;
  const Index rows = 1 + data[3];
  const Index columns = 1 + data[4];
  codec::Chain chain;
  bool is_writable = true;
  for (const std::uint8_t number : {data[0], data[1]}) {
    const auto kind = static_cast<Kind>(number);
    if (kind > Kind::transpose || kind == Kind::blosc2) continue;
    chain.push_back({kind, width, 0, 8 * width * (data[2] / 4), {rows, columns}, {1, 0}});
    is_writable &= kind != Kind::lzf && kind != Kind::transpose;
  }
  const ByteView input = std::as_bytes(std::span(data + 5, size - 5));

  Bytes pixels(rows * columns * width);
  try {
    codec::decode(chain, 0, input, pixels);
    codec::Inflater(std::make_unique<MemoryStream>(input)).read(rows, pixels);
  } catch (const CorruptData&) {
    pixels.clear();
  }

  if (!is_writable) return 0;
  Bytes stored;
  codec::encode(chain, input, stored);
  pixels.resize(input.size());
  codec::decode(chain, 0, stored, pixels);
  if (!std::equal(pixels.begin(), pixels.end(), input.begin())) std::abort();
  return 0;
}
