#include "cli/command.hpp"
#include "cli/console.hpp"
#include "io/results/output.hpp"
#include "io/results/takeover.hpp"

namespace ringfold::cli {
namespace {

ExitCode run_merge(const Arguments& arguments) {
  const std::string& path = only_operand(arguments, "merge OUT.h5");
  results::clear_dead_lock(path, /*waits=*/true, console_observer());
  results::Output output(path);
  const bool was_finished = output.finished();
  results::Summary summary;
  try {
    summary = output.merge();
  } catch (const Error& error) {
    output.suspend(error.what());
    throw;
  }
  print_line(fmt::format("{}{}{} frames, {} skipped", path,
                         was_finished ? " is already finished: " : " is finished: ", summary.rows,
                         summary.skipped));
  return summary.skipped > 0 ? ExitCode::skipped_frames : ExitCode::done;
}

}  // namespace

Command merge_command() {
  return {
      .name = "merge",
      .summary = "Finish the result of a run that was cut short, without its inputs",
      .operands = "OUT.h5",
      .options = {},
      .examples = {"ringfold merge out.h5"},
      .run = on_root(run_merge),
  };
}

}  // namespace ringfold::cli
