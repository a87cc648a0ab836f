// Our LZ4 decoder against liblz4, on every SIMD target. The first two bytes give the decoded size.
#include <cstdlib>

#include "compute/codec/lz4_decoder.hpp"
#include "compute/codec/support.hpp"

namespace {

using namespace ringfold;

bool decode(ByteView stored, Bytes& plain) {
  Bytes padded(stored.size() + codec::lz4_padding);
  std::copy(stored.begin(), stored.end(), padded.begin());
  Bytes output(plain.size() + codec::lz4_padding);
  const Index plane = plain.size() % 32 == 0 ? std::ssize(plain) / 32 : 0;
  const Index written =
      codec::decode_lz4_block(padded.data(), std::ssize(stored), output.data(), std::ssize(plain), plane);
  if (written < 0) return false;
  for (Index i = written; i < std::ssize(plain); ++i) output[i] = output[i - plane];
  std::copy_n(output.begin(), plain.size(), plain.begin());
  return true;
}

void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 3) return 0;
  const int plain_size = data[0] | (data[1] & 0x3F) << 8;
  const ByteView input = std::as_bytes(std::span(data + 2, size - 2));

  // We do not insist on the format's margins at the end of a block, so liblz4 gets room to spare.
  Bytes theirs(plain_size + 64);
  const int their_size =
      LZ4_decompress_safe(reinterpret_cast<const char*>(input.data()), reinterpret_cast<char*>(theirs.data()),
                          static_cast<int>(input.size()), static_cast<int>(theirs.size()));
  theirs.resize(plain_size);
  const Bytes compressed = test::compress_with_liblz4(input);

  static const std::vector<std::string> targets = simd::targets();
  simd::force_target(targets[size % targets.size()]);
  Bytes ours(plain_size);
  if (decode(input, ours) && their_size >= 0) require(their_size == plain_size && ours == theirs);
  ours.resize(input.size());
  require(decode(compressed, ours) && std::equal(ours.begin(), ours.end(), input.begin()));
  return 0;
}
