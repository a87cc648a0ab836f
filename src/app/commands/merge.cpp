#include "app/command.hpp"
#include "app/messages.hpp"
#include "comm/session.hpp"
#include "sink/output.hpp"

namespace ringfold::app {
namespace {

ExitCode run_merge(const Arguments& arguments) {
  if (arguments.positional.size() != 1) throw Refused("merge takes one output: ringfold merge OUT.h5");
  const std::string& path = arguments.positional[0];
  sink::Output output(path);
  const bool was_finished = output.finished();
  sink::Summary summary;
  try {
    summary = output.merge();
  } catch (const Error& error) {
    output.suspend(error.what());
    throw;
  }
  print_line(concat(path, was_finished ? " is already finished: " : " is finished: ", summary.rows,
                    " frames, ", summary.skipped, " skipped"));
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
      .run =
          [](const Arguments& arguments) {
            return comm::world().from_root([&] { return run_merge(arguments); });
          },
  };
}

}  // namespace ringfold::app
