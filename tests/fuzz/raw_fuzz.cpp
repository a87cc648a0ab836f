#include "io/formats/raw/raw.hpp"

#include "fuzz/open_as.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const ByteView bytes = std::as_bytes(std::span(data, size));
  const std::string path = fuzz_file("a.xml", bytes);
  for (const auto& format :
       {io::seq_format(), io::blo_format(), io::tvips_format(), io::mib_format(), io::empad_format()})
    open_as(format, path);

  // The same bytes as the description of a good file: the text of --raw, and a Merlin .hdr.
  static const std::string merlin =
      fuzz_file("scan.raw", std::as_bytes(std::span("MQ1,1,00032,01,0002,0002,U08,1x1123")));
  io::ReadOptions options;
  options.raw.assign(data, data + size);
  open_as(io::described_raw_format(), merlin, options);
  fuzz_file("scan.hdr", bytes);
  open_as(io::mib_format(), merlin);
  return 0;
}
