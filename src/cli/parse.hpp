#pragma once

#include <string>
#include <vector>

#include "base/arguments.hpp"

namespace ringfold::cli {

/// Sorts the words after a command's name into options and operands. Throws Refused for an option or a
/// choice that `table` lacks. Names are never abbreviated: a new option would change what a script means.
Arguments parse_arguments(const std::vector<Option>& table, const std::vector<std::string>& words);

}  // namespace ringfold::cli
