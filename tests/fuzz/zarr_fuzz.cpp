#include "io/formats/zarr/zarr.hpp"

#include <algorithm>

#include "fuzz/open_as.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const ByteView bytes = std::as_bytes(std::span(data, size));
  // As a ZIP store; then as metadata, with the first chunk or shard after a zero byte.
  open_as(io::zarr_format(), fuzz_file("a.zip", bytes));
  const std::size_t end = std::find(data, data + size, 0) - data;
  fuzz_file("zarr.json", bytes.first(end));
  fuzz_file("0.0", bytes.subspan(std::min(end + 1, size)));
  open_as(io::zarr_format(), fuzz_folder());
  return 0;
}
