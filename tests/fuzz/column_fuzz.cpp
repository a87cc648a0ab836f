// A column of a text table. The first line is the column's name.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/formats/text/column.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const auto* data = reinterpret_cast<const char*>(bytes);
  using namespace ringfold;
  try {
    const std::string text = clean_text({data, size});
    const std::string name = text.substr(0, text.find('\n'));
    Notices notices;
    const auto stored = io::parse_column(text.substr(name.size()), {"log.txt", name}, notices);
    if (std::ssize(stored.series.values) > std::ranges::count(text, '\n') + 1) __builtin_trap();
  } catch (const Refused&) {
  }
  return 0;
}
