// The note in an output's lock file.
#include "io/results/lock.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ringfold::results::parse_job_note({reinterpret_cast<const char*>(data), size});
  return 0;
}
