#include "base/option_table.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <sstream>

#include "base/error.hpp"

namespace ringfold {
namespace {

/// Letter case, and "_" for "-", are not worth an edit.
int fold(char letter) { return letter == '_' ? '-' : std::tolower(static_cast<unsigned char>(letter)); }

/// Levenshtein distance, with a swap of neighbours counted as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = fold(a[i - 1]) == fold(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string long_name(const Option& option) { return option.name.substr(0, option.name.find(',')); }

std::string short_name(const Option& option) {
  const auto comma = option.name.find(',');
  return comma == std::string::npos ? "" : option.name.substr(comma + 1);
}

std::vector<std::string> choices_of(const Option& option) {
  // Capitals mark a placeholder, as in "F.h5|F.zarr".
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  if (option.value.find('|') == std::string::npos ||
      std::any_of(option.value.begin(), option.value.end(), is_capital)) {
    return {};
  }
  std::vector<std::string> choices;
  std::istringstream text(option.value);
  for (std::string choice; std::getline(text, choice, '|');) choices.push_back(choice);
  return choices;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix) {
  const std::string* nearest = nullptr;
  std::size_t fewest = word.size() / 3 + 1;
  for (const auto& candidate : candidates) {
    const bool abbreviated = word.size() >= 3 && candidate.starts_with(word);
    const std::size_t edits = abbreviated ? 1 : edit_distance(word, candidate);
    if (edits < fewest) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean {}{}?", prefix, *nearest) : "";
}

const Option& find_option(const std::vector<Option>& table, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& option : table) {
    names.push_back(long_name(option));
    if (names.back() == name) return option;
  }
  throw Refused("there is no option --{}{}", name, suggestion(name, names, "--"));
}

void check_choice(const Option& option, std::string_view value) {
  const auto choices = choices_of(option);
  if (choices.empty() || std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  throw Refused("--{} takes {}, not '{}'{}", long_name(option), option.value, value,
                suggestion(value, choices));
}

}  // namespace ringfold
