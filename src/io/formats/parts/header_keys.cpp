#include "io/formats/parts/header_keys.hpp"

#include <algorithm>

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

std::optional<std::string> HeaderKeys::find(std::string_view key) const {
  const auto found = values_.find(lower_case(key));
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string HeaderKeys::text(std::string_view key) const {
  if (auto value = find(key)) return *value;
  throw Refused("{}: its header has no {}; the file is damaged, or holds no image", file_, key);
}

Index HeaderKeys::count(std::string_view key) const {
  constexpr Index largest = Index{1} << 60;
  const std::string what = fmt::format("{}: {}", file_, key);
  return limits::check(parse_integer(text(key), what), largest, what + "'s values");
}

}  // namespace ringfold::io
