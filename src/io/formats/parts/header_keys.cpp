#include "io/formats/parts/header_keys.hpp"

#include <algorithm>
#include <sstream>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::io {

HeaderKeys::HeaderKeys(std::string_view text, std::string_view ends, char equals, std::string file)
    : file_(std::move(file)) {
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
    const auto at = entry.find(equals);
    if (at == std::string_view::npos) continue;
    std::string_view value = trim(entry.substr(at + 1));
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
      value = value.substr(1, value.size() - 2);
    }
    values_[lower_case(trim(entry.substr(0, at)))] = value;
  }
}

HeaderKeys HeaderKeys::of_lines(std::string_view text, std::string file) {
  constexpr std::string_view separators = " \t:=";
  std::string entries;
  for (const std::string& whole_line : split(text, '\n')) {
    std::string_view line = trim(whole_line);
    if (line.starts_with('#')) line = trim(line.substr(1));
    const auto key_end = line.find_first_of(separators);
    const auto value = line.find_first_not_of(separators, key_end);
    if (value != std::string_view::npos)
      entries += fmt::format("{}={}\n", line.substr(0, key_end), line.substr(value));
  }
  return {entries, "\n", '=', std::move(file)};
}

std::optional<std::string> HeaderKeys::find(std::string_view key) const {
  const auto found = values_.find(lower_case(key));
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string HeaderKeys::text(std::string_view key) const {
  if (auto value = find(key)) return *value;
  throw Refused("{}: its header has no {}; the file is damaged, or holds no image", file_, key);
}

std::string HeaderKeys::word(std::string_view key, std::size_t place) const {
  std::istringstream words(text(key));
  std::string word;
  for (std::size_t i = 0; i <= place; ++i) {
    if (!(words >> word))
      throw Refused("{}: {} in its header has fewer than {} values; the file is damaged", file_, key,
                    place + 1);
  }
  return word;
}

Index HeaderKeys::count(std::string_view key) const {
  constexpr Index largest = Index{1} << 60;
  const std::string what = fmt::format("{}: {}", file_, key);
  return limits::check(parse_integer(text(key), what), largest, what + "'s values");
}

}  // namespace ringfold::io
