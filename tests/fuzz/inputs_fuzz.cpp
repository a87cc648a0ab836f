// The texts that choose frames: slices, and the natural order of names.
#include <cstdlib>

#include "io/formats/inputs.hpp"
#include "io/frames/stack.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const std::string a = text.substr(0, size / 2);
  const std::string b = text.substr(size / 2);
  if (a != b && io::natural_less(a, b) == io::natural_less(b, a)) std::abort();
  try {
    constexpr Index frames = 100;
    for (const Index frame : io::Selection(io::parse_slices(text, "--frames"), frames).list()) {
      if (frame < 0 || frame >= frames) std::abort();
    }
  } catch (const Refused&) {
    return 0;
  }
  return 0;
}
