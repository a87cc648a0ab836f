#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/campaign/table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto table = ringfold::campaign::parse_table(
        ringfold::clean_text({reinterpret_cast<const char*>(data), size}), "input");
    for (const auto& row : table.rows) {
      if (row.cells.size() != table.columns.size()) __builtin_trap();
    }
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
