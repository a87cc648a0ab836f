// Numbers as spreadsheets write them, in any country.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

/// What some cells show of their decimal mark. "1,234" and "1.234" show nothing.
struct DecimalMarks {
  bool point = false;
  bool comma = false;

  void look_at(std::string_view cell);
};

/// An empty cell, or a word for one: "NA", "#N/A".
bool is_missing_value(std::string_view cell);

/// With `mark` before its decimals, and the other mark, a blank or an apostrophe between its thousands.
std::optional<double> cell_number(std::string_view cell, char mark);

inline bool is_cell_number(std::string_view cell) { return cell_number(cell, '.') || cell_number(cell, ','); }

}  // namespace ringfold::io
