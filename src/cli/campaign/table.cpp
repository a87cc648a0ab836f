#include "cli/campaign/table.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::campaign {
namespace {

/// Passes over empty rows and comments.
class TableReader {
 public:
  TableReader(std::string_view text, char separator) : rows_(text, separator), separator_(separator) {}

  std::optional<TableRow> next() {
    while (!rows_.at_end()) {
      if (rows_.next_line().starts_with('#')) {
        const std::vector<std::string> cells = split(rows_.next_line(), separator_);
        const bool is_prose = cells.size() == 1 && cells[0].find_first_not_of('#') == cells[0].find(' ');
        if (!is_prose) comments_.push_back({rows_.line(), {cells[0]}});
        rows_.skip_line();
      } else if (TableRow row = rows_.row(); !row.cells.empty()) {
        return row;
      }
    }
    return std::nullopt;
  }

  /// Those since the last call that look like rows.
  std::vector<TableRow> take_comments() { return std::exchange(comments_, {}); }

 private:
  io::RowReader rows_;
  char separator_;
  std::vector<TableRow> comments_;
};

std::string column_name(std::string_view cell) {
  if (cell.starts_with("--")) cell.remove_prefix(2);
  auto name = lower_case(cell);
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return letter == '_' || letter == ' '; }, '-');
  return name;
}

/// Empty where no row has the key.
std::vector<std::string> find_header(TableReader& reader, std::string_view key) {
  while (auto row = reader.next()) {
    std::transform(row->cells.begin(), row->cells.end(), row->cells.begin(), column_name);
    if (std::find(row->cells.begin(), row->cells.end(), key) != row->cells.end()) return row->cells;
  }
  return {};
}

}  // namespace

Table parse_table(std::string_view text, std::string_view key) {
  // A header of one column fits every separator. The tab comes first since file names seldom hold one.
  for (const char separator : {'\t', ';', ','}) {
    TableReader reader(text, separator);
    Table table{find_header(reader, key), {}};
    if (table.columns.empty()) continue;
    reader.take_comments();
    while (auto row = reader.next()) {
      if (row->cells.size() > table.columns.size()) {
        throw Refused(
            "line {} has {} cells but the header has {}; put a cell that holds the separator in quotation "
            "marks",
            row->line, row->cells.size(), table.columns.size());
      }
      row->cells.resize(table.columns.size());
      table.rows.push_back(std::move(*row));
    }
    table.doubtful_comments = reader.take_comments();
    return table;
  }
  throw Refused("no header row has a column '{}'; divide columns by commas, semicolons or tabs", key);
}

}  // namespace ringfold::campaign
