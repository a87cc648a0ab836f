#include "io/formats/images/images.hpp"

#include "fuzz/open_as.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const ByteView bytes = std::as_bytes(std::span(data, size));
  const std::string path = fuzz_file("a", bytes);
  for (const auto& format : {io::edf_format(), io::cbf_format(), io::tiff_format(), io::fit2d_mask_format()})
    open_as(format, path);
  return 0;
}
