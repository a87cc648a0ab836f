// The keys and values of a text header.
#pragma once

#include <map>

#include "base/types.hpp"

namespace ringfold::io {

/// Keys ignore letter case, and values lose their blanks and quotes.
class HeaderKeys {
 public:
  /// Entries end at any of `ends`; `equals` parts key and value. `file` is for messages.
  HeaderKeys(std::string_view text, std::string_view ends, char equals, std::string file);
  /// Lines such as "Key value", "# Key: value" and "Key=value".
  static HeaderKeys of_lines(std::string_view text, std::string file);

  /// Takes the keys that it lacks from `defaults`.
  void inherit(const HeaderKeys& defaults) {
    values_.insert(defaults.values_.begin(), defaults.values_.end());
  }
  /// By their keys in lower case.
  const std::map<std::string, std::string>& values() const { return values_; }

  std::optional<std::string> find(std::string_view key) const;
  /// These throw Refused where the key is absent or its value is not a count.
  std::string text(std::string_view key) const;
  std::string word(std::string_view key, std::size_t place) const;
  Index count(std::string_view key) const;
  Index count_or(std::string_view key, Index otherwise) const { return find(key) ? count(key) : otherwise; }

 private:
  std::map<std::string, std::string> values_;
  std::string file_;
};

}  // namespace ringfold::io
