// A subcommand. Each file cli/commands/NAME.cpp defines `Command NAME_command()` in this namespace, and
// the build lists them.
#pragma once

#include "cli/options/options.hpp"
#include "job/pass/report.hpp"

namespace ringfold::cli {

struct Command {
  std::string name;
  std::string summary;                ///< One line.
  std::string operands;               ///< As in the usage line: "INPUT[::/dataset]...".
  Options options;                    ///< They are applied, on every rank, before `run`.
  std::vector<std::string> examples;  ///< Whole command lines.
  std::function<ExitCode(job::Team&, const Arguments&)> run;
};

/// In alphabetical order.
std::vector<Command> all_commands();

/// For a command that only the root runs.
std::function<ExitCode(job::Team&, const Arguments&)> on_root(
    const std::function<ExitCode(const Arguments&)>& run);
/// Whether it is such a command. The program starts no MPI for it.
bool is_serial(const Command& command);
/// The one operand. `usage` ends the refusal.
const std::string& only_operand(const Arguments& arguments, const char* usage);
/// A written stack's chunks pass through several buffers on their way to the root. By default glibc hands
/// these back to the system, and faulting them in again costs a fifth of the run.
void keep_freed_memory();
/// Says how a job ended.
ExitCode conclude(const job::Team& team, const job::Report& report);

}  // namespace ringfold::cli
