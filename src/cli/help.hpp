// The commands and their options as text: for --help, and in the forms that other programs show.
#pragma once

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
std::string version_text(const std::string& mpi_version);

std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

/// docs/options.md
std::string markdown_page(const std::vector<Command>& commands);

}  // namespace ringfold::cli
