#include "io/formats/compressed.hpp"

#include "fuzz/open_as.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const char* name = size > 0 && data[0] == 'B' ? "a.bz2" : "a.gz";
  open_as(io::compressed_format(), fuzz_file(name, std::as_bytes(std::span(data, size))));
  return 0;
}
