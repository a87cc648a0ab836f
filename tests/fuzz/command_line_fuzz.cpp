#include "app/parse.hpp"
#include "base/text.hpp"
#include "run/job.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto options = ringfold::run::job_options();
  try {
    ringfold::app::parse_arguments(options, ringfold::split({data, size}, '\n'));
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
