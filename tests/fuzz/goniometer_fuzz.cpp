// pyFAI's goniometer file, and its formulas.
#include "geometry_support.hpp"
#include "io/config/goniometer.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  try {
    Notices notices;
    config::Goniometer goniometer(fuzz::text_of(data, size), "a.json", notices);
    for (const double position : {0.0, 12.5})
      goniometer.at(std::vector(goniometer.motors().size(), position));
  } catch (const Refused&) {
  }
  return 0;
}
