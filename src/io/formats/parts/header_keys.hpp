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

  std::optional<std::string> find(std::string_view key) const;
  /// These throw Refused where the key is absent or its value is not a count.
  std::string text(std::string_view key) const;
  Index count(std::string_view key) const;
  Index count_or(std::string_view key, Index otherwise) const { return find(key) ? count(key) : otherwise; }

 private:
  std::map<std::string, std::string> values_;
  std::string file_;
};

}  // namespace ringfold::io
