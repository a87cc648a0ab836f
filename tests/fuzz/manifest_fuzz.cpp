#include "cli/campaign/manifest.hpp"
#include "cli/options/integrate_options.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto options = ringfold::cli::integrate_options();
  try {
    ringfold::campaign::parse_manifest({reinterpret_cast<const char*>(data), size}, options);
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
