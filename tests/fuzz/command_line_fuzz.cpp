#include "base/text.hpp"
#include "cli/options/integrate_options.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  static const auto options = cli::integrate_options();
  try {
    cli::Arguments arguments =
        cli::parse_arguments(options, split({reinterpret_cast<const char*>(data), size}, '\n'));
    // The files that these name would be this machine's.
    std::erase_if(arguments.options,
                  [](const auto& option) { return option.first == "config" || option.first == "poni"; });
    Notices notices;
    cli::make_integration(arguments, notices);
  } catch (const Refused&) {
  }
  return 0;
}
