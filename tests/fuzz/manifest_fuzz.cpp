#include "cli/campaign/manifest.hpp"
#include "job/integrate/job.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto options = ringfold::job::job_options();
  try {
    ringfold::campaign::parse_manifest({data, size}, options);
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
