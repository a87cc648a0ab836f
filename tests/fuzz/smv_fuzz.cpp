#include "fuzz/open_as.hpp"
#include "io/formats/images/images.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  open_as(io::smv_format(), fuzz_file("a", std::as_bytes(std::span(data, size))));
  return 0;
}
