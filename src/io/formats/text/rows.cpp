#include "io/formats/text/rows.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::io {

void RowReader::skip_line() {
  take_until("\n");
  take('\n');
}

TextRow RowReader::row() {
  TextRow row{line_, {}};
  do {
    row.cells.push_back(cell());
  } while (take(separator_) || (separator_ == ' ' && take('\t')));
  take('\n');
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

bool RowReader::take(char letter) {
  if (!text_.starts_with(letter)) return false;
  text_.remove_prefix(1);
  line_ += letter == '\n' ? 1 : 0;
  return true;
}

std::string_view RowReader::take_until(std::string_view stops) {
  const auto taken = text_.substr(0, text_.find_first_of(stops));
  text_.remove_prefix(taken.size());
  line_ += std::count(taken.begin(), taken.end(), '\n');
  return taken;
}

std::string RowReader::cell() {
  const char also = separator_ == ' ' ? '\t' : ' ';
  while (text_.starts_with(' ') || text_.starts_with(also)) text_.remove_prefix(1);
  std::string value;
  const Index first_line = line_;
  for (bool first = true; take('"'); first = false) {
    if (!first) value += '"';
    value += take_until("\"");
    if (!take('"')) throw Refused("line {}: a quotation mark is never closed", first_line);
  }
  value += take_until(std::string{separator_, '\n', separator_ == ' ' ? '\t' : '\n'});
  return std::string(trim(value));
}

}  // namespace ringfold::io
