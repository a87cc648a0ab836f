// A subcommand. Each file app/commands/NAME.cpp defines `Command NAME_command()` in this namespace, and
// the build lists them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/arguments.hpp"
#include "base/error.hpp"

namespace ringfold::cli {

struct Command {
  std::string name;
  std::string summary;   ///< One line.
  std::string operands;  ///< As in the usage line: "INPUT[::/dataset]...".
  std::vector<Option> options;
  std::vector<std::string> examples;  ///< Whole command lines.
  std::function<ExitCode(const Arguments&)> run;
};

/// In alphabetical order.
std::vector<Command> all_commands();

}  // namespace ringfold::cli
