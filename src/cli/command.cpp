#include "cli/command.hpp"

#include "base/text.hpp"
#include "cli/console.hpp"
#include "command_list.inc"

namespace ringfold::cli {

#define RINGFOLD_DECLARE(name) Command name##_command();
#define RINGFOLD_CALL(name) name##_command(),

RINGFOLD_COMMANDS(RINGFOLD_DECLARE)

std::vector<Command> all_commands() { return {RINGFOLD_COMMANDS(RINGFOLD_CALL)}; }

namespace {

struct OnRoot {
  std::function<ExitCode(const Arguments&)> run;

  ExitCode operator()(job::Team& team, const Arguments& arguments) const {
    return team.from_root([&] { return run(arguments); });
  }
};

}  // namespace

std::function<ExitCode(job::Team&, const Arguments&)> on_root(
    const std::function<ExitCode(const Arguments&)>& run) {
  return OnRoot{run};
}

bool is_serial(const Command& command) { return command.run.target<OnRoot>() != nullptr; }

const std::string& only_operand(const Arguments& arguments, const char* usage) {
  if (arguments.operands.size() != 1) throw Refused("name one file: ringfold {}", usage);
  return arguments.operands[0];
}

ExitCode conclude(const job::Team& team, const job::Report& report) {
  if (!team.is_root()) return report.exit_code();
  print_line(report.was_finished ? report.output + " is already finished; nothing to do" : report.text);
  if (report.rows_skipped > 0)
    print_line(counted(report.rows_skipped, report.rows == report.frames ? "frame" : "row") +
               " skipped; in a NeXus file, /entry/frames/status says which and why");
  return report.exit_code();
}

}  // namespace ringfold::cli
