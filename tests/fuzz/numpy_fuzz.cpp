#include "io/formats/npy/numpy.hpp"

#include "fuzz/open_as.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const ByteView bytes = std::as_bytes(std::span(data, size));
  const std::string path = fuzz_file("a", bytes);
  open_as(io::npy_format(), path);
  open_as(io::npz_format(), path);
  return 0;
}
