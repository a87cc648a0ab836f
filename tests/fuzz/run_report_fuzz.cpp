// A run's report, as `plot` reads it.
#include "base/error.hpp"
#include "cli/plot/views.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    ringfold::plot::rank_times_chart({reinterpret_cast<const char*>(data), size}, "report.json");
  } catch (const ringfold::Refused&) {
    // The one way in which it may fail.
  }
  return 0;
}
