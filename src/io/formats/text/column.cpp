#include "io/formats/text/column.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/text/heading.hpp"
#include "io/formats/text/numbers.hpp"
#include "io/formats/text/rows.hpp"
#include "io/formats/text/spec.hpp"

namespace ringfold::io {
namespace {

struct ColumnCells {
  std::vector<std::pair<Index, std::string>> cells;  ///< Each with its line.
  std::string units;
  DecimalMarks marks;             ///< Of the whole table.
  Index empty_line = 0;           ///< The first between two rows.
  Index doubtful_units_line = 0;  ///< It may also be a row without a value.
};

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start < text.size(); start += lines.back().size() + 1)
    lines.push_back(text.substr(start, text.find('\n', start) - start));
  return lines;
}

void check_width(const TextRow& row, const TableHeading& heading) {
  const std::size_t columns = heading.labels.size();
  const bool by_blanks = heading.separator == ' ';
  if (row.cells.size() == columns || (row.cells.size() < columns && !by_blanks)) return;
  throw Refused("line {} has {} but the table has {}; {}", row.line, counted(std::ssize(row.cells), "cell"),
                counted(std::ssize(heading.labels), "column"),
                by_blanks ? "fill every cell, or divide the columns by commas or tabs"
                          : "put a cell that holds the separator in quotation marks");
}

bool is_rule(const std::string& cell) { return cell.find_first_not_of("-=") == std::string::npos; }

/// Of a row without numbers. A time, a date or a numbered name is no unit.
bool is_row_of_units(const std::vector<std::string>& cells) {
  const auto is_data = [](const std::string& cell) {
    const auto digits =
        std::ranges::count_if(cell, [](char letter) { return letter >= '0' && letter <= '9'; });
    return digits > 2 || (is_missing_value(cell) && !is_rule(cell));
  };
  return cells.size() > 1 && std::ranges::none_of(cells, is_data);
}

ColumnCells cells_below(std::string_view rows, const TableHeading& heading) {
  ColumnCells column;
  Index empty_line = 0;
  for (RowReader reader(rows, heading.separator, heading.first_row + 1); !reader.at_end();) {
    const std::string_view line = trim(reader.next_line());
    if (is_comment_line(line)) {
      reader.skip_line();
      continue;
    }
    TextRow row = reader.row();
    // pandas writes "" for a missing value that has a line to itself.
    if (row.cells.empty() && line != "\"\"") {
      if (empty_line == 0 && !column.cells.empty()) empty_line = row.line;
      continue;
    }
    if (row.cells == heading.labels) continue;
    if (heading.separator == ' ')
      row.cells.erase(std::ranges::find_if(row.cells, is_comment_line), row.cells.end());
    const bool has_numbers = std::ranges::any_of(row.cells, is_cell_number);
    if (has_numbers || !column.cells.empty()) check_width(row, heading);
    row.cells.resize(heading.labels.size());
    const std::string& cell = row.cells[heading.column];
    if (row.line == heading.first_row + 1 && !has_numbers && is_row_of_units(row.cells)) {
      const bool is_bracketed = cell.size() > 2 && (cell[0] == '(' || cell[0] == '[');
      if (!is_rule(cell)) column.units = is_bracketed ? cell.substr(1, cell.size() - 2) : cell;
      column.doubtful_units_line = cell.empty() ? row.line : 0;
      continue;
    }
    for (const std::string& other : row.cells) column.marks.look_at(other);
    column.cells.emplace_back(row.line, cell);
    column.empty_line = empty_line;
  }
  return column;
}

/// The column's own cells tell it, or else the other columns.
char decimal_mark(const ColumnCells& column, char separator) {
  DecimalMarks marks;
  for (const auto& cell : column.cells) marks.look_at(cell.second);
  if (!marks.point && !marks.comma) marks = column.marks;
  if (marks.point != marks.comma) return marks.point ? '.' : ',';
  for (const auto& [line, cell] : column.cells) {
    const auto with_comma = cell_number(cell, ',');
    const auto with_point = cell_number(cell, '.');
    // Semicolons divide the columns where the comma is the decimal mark.
    const bool is_in_doubt = cell.find(',') != std::string::npos || marks.comma || separator == ';';
    if (!is_in_doubt || !with_comma || !with_point || *with_comma == *with_point || std::isnan(*with_point))
      continue;
    throw Refused("line {}: {} may be {} or {}; save the table with another number of decimals, or none",
                  line, in_quotes(cell), *with_point, *with_comma);
  }
  return '.';
}

StoredValues read_column(std::string_view text, const std::string& name, std::optional<double> otherwise,
                         const std::string& path, Notices& notices) {
  const std::vector<std::string_view> lines = lines_of(text);
  const std::optional<TableHeading> heading = find_heading(lines, name);
  if (!heading && otherwise) return {{name, "", {*otherwise}}, true};
  if (!heading) {
    const std::vector<std::string> labels = likely_labels(lines);
    throw Refused(
        "{}; {}{}",
        name.empty() ? "name a column, as in FILE::NAME" : "there is no column " + in_quotes(name),
        labels.empty()
            ? "without a header, a table may hold only numbers, and its columns are ::1, ::2 and so on"
            : "it has " + list_arrays(labels),
        suggestion(name, labels));
  }
  const bool has_rows = heading->first_row < std::ssize(lines);
  const ColumnCells column =
      cells_below(has_rows ? text.substr(lines[heading->first_row].data() - text.data()) : "", *heading);
  const auto [label, units] = name_and_units(heading->labels[heading->column]);
  const std::string stem = std::filesystem::path(path).stem();
  StoredValues found{{!label.empty() ? label
                      : name.empty() ? stem
                                     : stem + "_" + name,
                      units.empty() ? column.units : units,
                      {}}};
  const char mark = decimal_mark(column, heading->separator);
  std::vector<Index> without_value;
  for (const auto& [line, cell] : column.cells) {
    const auto value = cell_number(cell, mark);
    if (!value && !is_missing_value(cell)) {
      throw Refused(
          "line {}: {} is {}; correct it, or put # before the line", line, in_quotes(cell),
          is_cell_number(cell) ? "written with another decimal mark than the rest" : "not a number");
    }
    if (!value) without_value.push_back(line);
    found.series.values.push_back(value.value_or(NAN));
  }
  if (!without_value.empty()) {
    notices.push_back(fmt::format("{}: {} has no value in {}, from line {} on; NaN stands there", path,
                                  found.series.name, counted(std::ssize(without_value), "row"),
                                  without_value[0]));
  }
  if (column.doubtful_units_line > 0) {
    notices.push_back(fmt::format(
        "{}: line {} has no number and is taken for a row of units; write nan for a missing value", path,
        column.doubtful_units_line));
  }
  if (heading->labels.size() == 1 && column.empty_line > 0) {
    notices.push_back(fmt::format("{}: line {} is empty and is passed over; write nan for a missing value",
                                  path, column.empty_line));
  }
  found.last_may_change =
      !column.cells.empty() && column.cells.back().first == std::ssize(lines) && !text.ends_with('\n');
  return found;
}

}  // namespace

StoredValues parse_column(std::string_view text, const Address& address, Notices& notices) {
  try {
    if (text.find('\0') != std::string_view::npos)
      throw Refused("it is not HDF5, NumPy, an image or a text table; save a table as CSV");
    if (trim(text).empty()) throw Refused("it is empty; name the file that holds the values");
    if (const auto scan = find_spec_scan(text, address.dataset))
      return read_column(scan->table, scan->name, scan->position, address.path, notices);
    const std::string name = address.dataset.substr(address.dataset.starts_with('/') ? 1 : 0);
    return read_column(text, name, std::nullopt, address.path, notices);
  } catch (const Refused& error) {
    throw Refused("{}: {}", address.path, error.what());
  }
}

}  // namespace ringfold::io
