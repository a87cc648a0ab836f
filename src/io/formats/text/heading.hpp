// Where a column of a text table is, whatever stands above the table.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

struct TableHeading {
  std::vector<std::string> labels;  ///< One for each column; empty texts where the table has no header.
  std::size_t column = 0;
  char separator = ',';  ///< Of the rows, as RowReader takes it.
  Index first_row = 0;   ///< The line below the header, counted from 0.
  bool fits = false;     ///< The rows below it have as many cells, and numbers among them.
};

/// The header that has a column `name`. A number counts the columns from 1, and an empty name stands for the
/// only one. Nothing if there is no such column. Throws Refused where there are two.
std::optional<TableHeading> find_heading(std::span<const std::string_view> lines, const std::string& name);

/// The labels of what seems to be the header, for a message.
std::vector<std::string> likely_labels(std::span<const std::string_view> lines);

/// It starts with #, and not with an error of a spreadsheet such as #N/A.
bool is_comment_line(std::string_view line);

/// "T (K)" and "T [K]" are "T" and "K".
std::pair<std::string, std::string> name_and_units(const std::string& label);

}  // namespace ringfold::io
