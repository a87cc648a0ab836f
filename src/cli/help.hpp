// The text of --help and --version.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace ringfold::cli {

/// "ringfold integrate INPUT... [options]"
std::string usage_line(const Command& command);

/// "-o, --output FILE"
std::string option_label(const Option& option);

/// The option's help, and whether it may be repeated.
std::string option_help(const Option& option);

std::string program_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);
std::string version_text();

}  // namespace ringfold::cli
