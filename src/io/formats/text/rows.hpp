// The rows of a text table, as RFC 4180 lays them out.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

struct TextRow {
  Index line = 0;
  std::vector<std::string> cells;  ///< Without blanks and quotation marks around them.
};

class RowReader {
 public:
  /// A blank as the separator stands for any run of blanks and tabs. Borrows the text.
  RowReader(std::string_view text, char separator, Index first_line = 1)
      : text_(text), separator_(separator), line_(first_line) {}

  bool at_end() const { return text_.empty(); }
  Index line() const { return line_; }
  std::string_view next_line() const { return text_.substr(0, text_.find('\n')); }
  void skip_line();
  /// Without the empty cells at its end. Throws Refused.
  TextRow row();

 private:
  bool take(char letter);
  std::string_view take_until(std::string_view stops);
  std::string cell();

  std::string_view text_;
  char separator_;
  Index line_;
};

}  // namespace ringfold::io
