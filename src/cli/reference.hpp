// The commands and their options in the forms that other programs show.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace ringfold::cli {

std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

/// docs/options.md
std::string markdown_page(const std::vector<Command>& commands);

}  // namespace ringfold::cli
