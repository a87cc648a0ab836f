// A table as a spreadsheet saves it.
#pragma once

#include "io/formats/text/rows.hpp"

namespace ringfold::campaign {

/// Has a cell for each column. It is always text: "007" is not a number.
using TableRow = io::TextRow;

struct Table {
  std::vector<std::string> columns;  ///< In lower case, with "-" for "_" and blanks.
  std::vector<TableRow> rows;
  /// Comments below the header that may be rows, as when a sample is called "#3". Each has its first cell.
  std::vector<TableRow> doubtful_comments{};
};

/// The header is the first row with a cell `key`, and its commas, semicolons or tabs divide all rows. Rows
/// above it, empty rows and lines that start with "#" are passed over. Throws Refused.
Table parse_table(std::string_view text, std::string_view key);

}  // namespace ringfold::campaign
