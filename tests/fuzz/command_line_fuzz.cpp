#include "base/text.hpp"
#include "cli/parse.hpp"
#include "job/integrate/job.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto options = ringfold::job::job_options();
  try {
    ringfold::cli::parse_arguments(options, ringfold::split({data, size}, '\n'));
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
