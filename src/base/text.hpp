// Text as people save and type it.
#pragma once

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

/// Positive counts with commas between them.
std::vector<Index> parse_extents(std::string_view text, std::string_view what);

/// The shortest text that reads back as the same number.
std::string number_text(double value);

/// In quotes for a message: cut short if long, with control characters replaced.
std::string in_quotes(std::string_view text);

/// "0.42 s", "3 min 07 s", "2 h 05 min".
std::string duration_text(double seconds);
/// "512 B", "1.4 MB", in powers of 1000.
std::string size_text(Index bytes);
/// "1 frame", "2 frames".
std::string counted(Index count, std::string_view noun);
/// "4 x 512 x 512".
std::string extents_text(std::span<const Index> extents, std::string_view separator = " x ");
/// One word for the shell, whatever it holds.
std::string shell_word(std::string_view text);

/// "; did you mean PREFIXword?" for the candidate nearest to `word`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix = "");

}  // namespace ringfold
