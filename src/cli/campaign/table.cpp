#include "cli/campaign/table.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::campaign {
namespace {

/// Reads rows as RFC 4180 lays them out.
class RowReader {
 public:
  RowReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  std::optional<TableRow> next() {
    while (!text_.empty()) {
      if (text_.front() == '#') {
        const std::vector<std::string> cells = split(take_until("\n"), separator_);
        const bool is_prose = cells.size() == 1 && cells[0].find_first_not_of('#') == cells[0].find(' ');
        if (!is_prose) comments_.push_back({line_, {cells[0]}});
        take('\n');
        continue;
      }
      TableRow row{line_, {}};
      do {
        row.cells.push_back(cell());
      } while (take(separator_));
      take('\n');
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) return row;
    }
    return std::nullopt;
  }

  /// Those since the last call that look like rows.
  std::vector<TableRow> take_comments() { return std::exchange(comments_, {}); }

 private:
  bool take(char letter) {
    if (!text_.starts_with(letter)) return false;
    text_.remove_prefix(1);
    line_ += letter == '\n' ? 1 : 0;
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const auto taken = text_.substr(0, text_.find_first_of(stops));
    text_.remove_prefix(taken.size());
    line_ += std::count(taken.begin(), taken.end(), '\n');
    return taken;
  }

  std::string cell() {
    while (text_.starts_with(' ')) text_.remove_prefix(1);
    std::string value;
    const Index first_line = line_;
    for (bool first = true; take('"'); first = false) {
      if (!first) value += '"';
      value += take_until("\"");
      if (!take('"')) throw Refused("line {}: a quotation mark is never closed", first_line);
    }
    value += take_until(std::string{separator_, '\n'});
    return std::string(trim(value));
  }

  std::string_view text_;
  char separator_;
  Index line_ = 1;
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
std::vector<std::string> find_header(RowReader& reader, std::string_view key) {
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
    RowReader reader(text, separator);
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
