// Text as people save and type it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace ringfold {

/// UTF-8 with "\n" line ends and no byte-order mark, from UTF-8 or UTF-16 with any line ends.
std::string clean_text(std::string_view saved);

/// A whole file, through clean_text(). Throws Refused where it is missing, unreadable or above `max_bytes`.
std::string read_text_file(const std::string& path, Index max_bytes = Index{1} << 28);

std::string_view trim(std::string_view text);
/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// The pieces between separators, untrimmed; "a,,b" has three and "" has one.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The whole text as a number, blanks around it aside, in any locale. "nan" and "inf" are numbers.
std::optional<double> to_number(std::string_view text);
std::optional<Index> to_integer(std::string_view text);

/// The same, but these throw Refused. `what` starts the message: "--npt", "a.poni: Distance".
double parse_number(std::string_view text, std::string_view what);
Index parse_integer(std::string_view text, std::string_view what);

/// The shortest text that reads back as the same number.
std::string number_text(double value);

/// In quotes for a message: cut short if long, with control characters replaced.
std::string in_quotes(std::string_view text);

}  // namespace ringfold
