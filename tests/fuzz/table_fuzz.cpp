#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/campaign/table.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const auto table = ringfold::campaign::parse_table(ringfold::clean_text({data, size}), "input");
    for (const auto& row : table.rows) {
      if (row.cells.size() != table.columns.size()) __builtin_trap();
    }
  } catch (const ringfold::Refused&) {
  }
  return 0;
}
