#include "io/formats/text/heading.hpp"

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/text/numbers.hpp"
#include "io/formats/text/rows.hpp"
#include "io/formats/text/spec.hpp"

namespace ringfold::io {
namespace {

using Cells = std::vector<std::string>;
using Lines = std::span<const std::string_view>;

/// The rarer a sign is within a cell, the earlier it is tried.
constexpr std::array separators{'\t', ';', '|', ',', ' '};

bool is_row_line(std::string_view line) {
  return line.find_first_not_of(" \t;,|") != std::string_view::npos && !is_comment_line(line);
}

Cells cells_of(std::string_view line, char separator) {
  Cells cells;
  attempt([&] { cells = RowReader(line, separator).row().cells; });
  return cells;
}

/// Each way to cut the line into labels, with the separator that it suggests.
std::vector<std::pair<Cells, char>> readings_of(std::string_view line) {
  if (is_comment_line(line)) {
    line.remove_prefix(line.starts_with("#L ") ? 3 : line.find('#'));
    while (line.starts_with('#')) line.remove_prefix(1);
  }
  std::vector<std::pair<Cells, char>> readings;
  readings.reserve(separators.size() + 1);
  for (const char separator : separators) readings.emplace_back(cells_of(line, separator), separator);
  Cells words;
  for (const std::string& word : readings.back().first) {
    if (words.empty() || !(word.starts_with('(') || word.starts_with('['))) {
      words.push_back(word);
    } else {
      words.back() += ' ' + word;
    }
  }
  readings.back().first = split_labels(line);
  readings.emplace_back(words, ' ');
  return readings;
}

/// Letter case counts only where it tells two columns apart.
std::vector<std::size_t> columns_called(const Cells& labels, const std::string& name) {
  std::vector<std::size_t> exact, alike;
  for (std::size_t column = 0; column < labels.size(); ++column) {
    const std::string bare = name_and_units(labels[column]).first;
    if (labels[column] == name || bare == name) exact.push_back(column);
    if (lower_case(labels[column]) == lower_case(name) || lower_case(bare) == lower_case(name))
      alike.push_back(column);
  }
  return exact.empty() ? alike : exact;
}

/// A row of units may come first.
bool rows_fit(Lines lines, const TableHeading& heading) {
  constexpr Index most_lines = 1000;
  Index tried = 0;
  for (const std::string_view line : lines.subspan(heading.first_row)) {
    if (tried >= most_lines) break;
    tried += is_row_line(line) ? most_lines / 2 : 1;
    const Cells cells = is_row_line(line) ? cells_of(line, heading.separator) : Cells{};
    if (cells.size() == heading.labels.size() && std::ranges::any_of(cells, is_cell_number) &&
        (is_cell_number(cells[heading.column]) || is_missing_value(cells[heading.column])))
      return true;
  }
  return false;
}

std::optional<TableHeading> heading_at(Lines lines, Index number, const std::string& name) {
  std::optional<TableHeading> first;
  for (const auto& [labels, own_separator] : readings_of(lines[number])) {
    const std::vector<std::size_t> columns = columns_called(labels, name);
    if (columns.empty()) continue;
    TableHeading heading{labels, columns[0], own_separator, number + 1};
    if (!first) first = heading;
    // numpy.savetxt takes its header as a text, whatever divides the rows.
    const bool is_free = is_comment_line(lines[number]) && labels.size() > 1;
    for (const char separator :
         own_separator + std::string(separators.data(), is_free ? separators.size() : 0)) {
      heading.separator = separator;
      heading.fits = rows_fit(lines, heading);
      if (heading.fits) return heading;
    }
  }
  return first;
}

/// The first line that has numbers alone, or numbers and missing values.
std::optional<TableHeading> first_numbers(Lines lines) {
  for (Index number = 0; number < std::ssize(lines); ++number) {
    for (const char separator : separators) {
      const Cells cells = is_row_line(lines[number]) ? cells_of(lines[number], separator) : Cells{};
      const auto is_plain = [](const std::string& cell) {
        return to_number(cell) || is_missing_value(cell) ||
               (is_cell_number(cell) && cell.find(' ') == std::string::npos);
      };
      // One cell that holds a later separator is two cells.
      if (std::ranges::none_of(cells, is_cell_number) || !std::ranges::all_of(cells, is_plain) ||
          (cells.size() == 1 && !to_number(cells[0])))
        continue;
      // Rows before it may have no value at all. A line of dashes is a rule.
      const auto has_no_value = [&](std::string_view line) {
        return line.find_first_not_of("- \t\r;,|") != std::string_view::npos && !is_comment_line(line) &&
               std::ranges::all_of(cells_of(line, separator), is_missing_value) &&
               !cells_of(line, separator).empty();
      };
      Index first = number;
      while (first > 0 && has_no_value(lines[first - 1])) --first;
      // The last cells of the line may be empty.
      std::size_t columns = cells.size();
      for (const std::string_view line : lines.subspan(number)) {
        if (!trim(lines[number]).ends_with(separator)) break;
        if (is_row_line(line)) columns = std::max(columns, cells_of(line, separator).size());
      }
      return TableHeading{Cells(columns), 0, separator, first, true};
    }
  }
  return std::nullopt;
}

std::optional<TableHeading> named_heading(Lines lines, const std::string& name) {
  const std::string wanted = lower_case(name);
  std::optional<TableHeading> found;
  Index rows = 0;
  for (Index number = 0; number < std::ssize(lines); ++number) {
    const bool could_be = (rows == 0 || !found->fits || !is_comment_line(lines[number])) &&
                          lower_case(lines[number]).find(wanted) != std::string::npos;
    const auto next = could_be ? heading_at(lines, number, name) : std::nullopt;
    if (next && found && next->labels == found->labels) continue;
    // A title or a note may hold the name too, but no rows fit it.
    if (next &&
        (!found || (std::ranges::none_of(next->labels, is_cell_number) && (next->fits || !found->fits)))) {
      if (rows > 1 && found->fits) {
        throw Refused("lines {} and {} each start a table with a column {}; save one table in a file",
                      found->first_row, next->first_row, in_quotes(name));
      }
      found = next;
      rows = 0;
    } else if (found && is_row_line(lines[number])) {
      ++rows;
    }
  }
  if (found && columns_called(found->labels, name).size() > 1)
    throw Refused("line {} has two columns called {}; rename one", found->first_row, in_quotes(name));
  return found;
}

}  // namespace

bool is_comment_line(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') && !is_missing_value(line.substr(0, line.find_first_of(" \t;,|")));
}

std::pair<std::string, std::string> name_and_units(const std::string& label) {
  const auto open = label.ends_with(')') ? label.rfind('(') : label.ends_with(']') ? label.rfind('[') : 0;
  if (open == 0 || open == std::string::npos) return {label, ""};
  return {std::string(trim(label.substr(0, open))),
          std::string(trim(label.substr(open + 1, label.size() - open - 2)))};
}

std::optional<TableHeading> find_heading(Lines lines, const std::string& name) {
  const auto number = name.empty() ? 1 : to_integer(name);
  if (!number) return named_heading(lines, name);
  auto heading = first_numbers(lines);
  if (!heading || *number < 1 || *number > std::ssize(heading->labels) ||
      (name.empty() && heading->labels.size() > 1))
    return std::nullopt;
  heading->column = *number - 1;
  return heading;
}

std::vector<std::string> likely_labels(Lines lines) {
  std::string_view above;
  constexpr std::size_t most_lines = 1000;
  std::vector<std::string> labels;
  for (const std::string_view line : lines.first(std::min(lines.size(), most_lines))) {
    for (const char separator : separators) {
      const Cells cells = is_row_line(line) ? cells_of(line, separator) : Cells{};
      if (std::ranges::none_of(cells, is_cell_number)) continue;
      for (const auto& reading : readings_of(above)) {
        if (reading.first.size() == cells.size() && cells.size() > labels.size() &&
            std::ranges::none_of(reading.first, is_cell_number))
          labels = reading.first;
      }
    }
    if (!labels.empty()) break;
    if (!trim(line).empty()) above = line;
  }
  return labels;
}

}  // namespace ringfold::io
