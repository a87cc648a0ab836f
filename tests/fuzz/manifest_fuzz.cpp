#include "campaign/manifest.hpp"
#include "run/job.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto options = ringfold::run::job_options();
  try {
    ringfold::campaign::parse_manifest({data, size}, options);
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
