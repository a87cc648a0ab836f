// The note in an output's lock file.
#include "sink/lock.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ringfold::sink::parse_job_note({reinterpret_cast<const char*>(data), size});
  return 0;
}
