// Looking names and values up in a table of options, for the command line and for manifests alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arguments.hpp"

namespace ringfold {

std::string long_name(const Option& option);

/// One letter, or empty.
std::string short_name(const Option& option);

/// The values that the option takes; empty when it takes any.
std::vector<std::string> choices_of(const Option& option);

/// "; did you mean PREFIXword?" for the candidate nearest to `word`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix = "");

/// Throws Refused, with the nearest name, when the table has no option `name`.
const Option& find_option(const std::vector<Option>& table, std::string_view name);

/// Throws Refused when `value` is not among the option's choices.
void check_choice(const Option& option, std::string_view value);

}  // namespace ringfold
