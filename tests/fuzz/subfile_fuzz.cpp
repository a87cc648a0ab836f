// A subfile's header. The bytes are tried as they are, and as a layout under a checksum that holds.
#include <array>
#include <cstdlib>
#include <cstring>

#include "io/results/subfile.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  constexpr Index file_bytes = 1 << 20;
  results::Target target;
  target.run = "0123456789abcdef";
  target.rows = 100000;
  target.columns = {{"I", PixelType::f32, {10}}};
  const ByteView bytes = std::as_bytes(std::span(data, size));
  results::decode_subfile_header(target, bytes, file_bytes);

  std::array<Index, 4> words{};
  if (size < sizeof words) return 0;
  std::memcpy(words.data(), data, sizeof words);
  const Bytes header = results::encode_subfile_header(target, {words[0], words[1], words[2], {words[3]}});
  if (const auto layout = results::decode_subfile_header(target, header, file_bytes)) {
    if (layout->records_offset + 32 * layout->slots > file_bytes) std::abort();
    if (layout->column_offsets.at(0) + 40 * layout->slots > file_bytes) std::abort();
  }
  return 0;
}
