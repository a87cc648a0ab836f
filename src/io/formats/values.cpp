#include "io/formats/values.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/inputs.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/text/column.hpp"

namespace ringfold::io {
namespace {

std::vector<std::string> header_words(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\t' || letter == '\n'; }, ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

/// The header's keys, and the entries of its lists: "counter/mon" is the word of counter_pos that stands
/// where "mon" does in counter_mne.
NamedTexts header_entries(const HeaderKeys& keys) {
  NamedTexts entries;
  for (const auto& [key, value] : keys.values()) {
    if (!key.ends_with("_mne")) continue;
    const std::string list = key.substr(0, key.size() - 4);
    const std::vector<std::string> names = header_words(value);
    const std::vector<std::string> values = header_words(keys.find(list + "_pos").value_or(""));
    for (std::size_t i = 0; i < std::min(names.size(), values.size()); ++i)
      entries.emplace_back(list + "/" + names[i], values[i]);
  }
  entries.insert(entries.end(), keys.values().begin(), keys.values().end());
  return entries;
}

std::optional<std::string> header_text(const HeaderKeys& keys, const std::string& name,
                                       const std::string& path) {
  if (auto text = keys.find(name)) return text;
  NamedTexts found = header_entries(keys);
  std::erase_if(found,
                [&](const auto& entry) { return entry.first != name && !entry.first.ends_with("/" + name); });
  if (found.size() > 1 && found[0].first != found[1].first)
    throw Refused("{} has both {} and {}; write one of these", path, found[0].first, found[1].first);
  return found.empty() ? std::nullopt : std::optional(found[0].second);
}

StoredValues header_values(const std::vector<HeaderKeys>& headers, const Address& address, Notices& notices) {
  const std::string name = address.dataset.substr(address.dataset.starts_with('/') ? 1 : 0);
  const bool is_listed = !headers.empty() && !headers[0].find(name);
  StoredValues found{{is_listed ? name.substr(name.find('/') + 1) : name, "", {}}, headers.size() == 1};
  Index lacking = 0;
  for (const HeaderKeys& keys : headers) {
    const auto text = header_text(keys, name, address.path);
    lacking += text ? 0 : 1;
    // A Pilatus writes "0.1 s" and "90.0 deg.".
    const std::vector<std::string> words = header_words(text.value_or("nan"));
    const auto value = words.empty() ? std::nullopt : to_number(words[0]);
    if (!value || words.size() > 2 || (words.size() == 2 && to_number(words[1])))
      throw Refused("{} is {}, which is not one number; name another key", address.text(),
                    in_quotes(text.value_or("")));
    if (words.size() == 2) found.series.units = words[1].substr(0, words[1].find_last_not_of('.') + 1);
    found.series.values.push_back(*value);
  }
  if (lacking == std::ssize(headers)) {
    std::vector<std::string> names;
    for (const auto& [key, value] : headers.empty() ? NamedTexts{} : header_entries(headers[0])) {
      if (to_number(value.substr(0, value.find(' '))) && !key.ends_with("_pos")) names.push_back(key);
    }
    throw Refused("{} has no key {} in its header, which has numbers for {}{}", address.path, in_quotes(name),
                  names.empty() ? "none" : list_arrays(names), suggestion(name, names));
  }
  if (lacking > 0)
    notices.push_back(
        fmt::format("{} is missing from {}; NaN stands there", address.text(), counted(lacking, "header")));
  return found;
}

}  // namespace

StoredValues read_stored_values(const Address& address, const std::optional<std::string>& frames,
                                Notices& notices) {
  const std::string ending = extension_of(address.path);
  if (ending == ".xlsx" || ending == ".xls" || ending == ".ods")
    throw Refused("{} is a spreadsheet's own file; save its table as CSV", address.path);
  if (address.dataset.empty() && !file_exists(address.path))
    throw Refused("there is no file {0}; for a counter of the input, write ::{0}", address.path);
  const Format* format = nullptr;
  const auto unknown = attempt([&] { format = &format_of(address.path, {}); });
  if (unknown && !frames) return parse_column(read_text_file(address.path), address, notices);
  try {
    if (format != nullptr && format->values != nullptr) return format->values(address, frames);
    if (format != nullptr && format->header_keys != nullptr)
      return header_values(format->header_keys(address.path), address, notices);
  } catch (const Failed& error) {
    throw Refused("cannot read {}: {}", address.text(), error.what());
  }
  throw Refused("{} has no values by name, such as {}; take them from another file, as FILE::NAME",
                address.path, in_quotes(address.dataset));
}

}  // namespace ringfold::io
