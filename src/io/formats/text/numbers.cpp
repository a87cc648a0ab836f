#include "io/formats/text/numbers.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace ringfold::io {
namespace {

/// The minus sign and the blanks of typography become those of a keyboard.
std::string as_typed(std::string_view cell) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> signs{
      {{"\u2212", "-"}, {"\u00a0", " "}, {"\u202f", " "}, {"\u2019", "'"}}};
  std::string text(cell);
  for (const auto& [sign, typed] : signs) {
    for (std::size_t at = 0; (at = text.find(sign, at)) != std::string::npos;)
      text.replace(at, sign.size(), typed);
  }
  return std::string(trim(text));
}

/// Whether the whole part of a number is digits in groups of three.
bool is_grouped(std::string_view whole, char between) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const std::vector<std::string> groups = split(whole, between);
  return !groups[0].empty() && groups[0].size() <= 3 && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(), [](const std::string& group) {
           return group.size() == 3 && group.find_first_not_of("0123456789") == std::string::npos;
         });
}

}  // namespace

void DecimalMarks::look_at(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = cell_number(cell, '.').has_value();
  const bool with_comma = cell_number(cell, ',').has_value();
  point |= with_point && !with_comma;
  comma |= with_comma && !with_point;
}

bool is_missing_value(std::string_view cell) {
  constexpr std::array<std::string_view, 12> words{"",     "-",    "--",      "na",    "n/a",   "null",
                                                   "none", "#n/a", "#div/0!", "#num!", "#ref!", "#value!"};
  return std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<double> cell_number(std::string_view cell, char mark) {
  std::string text = as_typed(cell);
  const std::size_t decimals = std::min(text.find(mark), text.size());
  std::string whole = text.substr(0, decimals);
  if (const auto at = whole.find_first_of(".,' "); at != std::string::npos) {
    const char between = whole[at];
    if (!is_grouped(whole, between)) return std::nullopt;
    std::erase(whole, between);
  }
  return to_number(decimals < text.size() ? whole + '.' + text.substr(decimals + 1) : whole);
}

}  // namespace ringfold::io
