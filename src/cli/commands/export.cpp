#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/export_options.hpp"
#include "io/results/status.hpp"

namespace ringfold::cli {
namespace {

ExitCode run_export(const exports::Request& request) {
  Notices notices;
  const exports::Summary summary = exports::export_result(request, notices);
  print_notices(notices);
  print_line(fmt::format("Exported {} of {} frames as {}", summary.exported, summary.rows,
                         exports::format_names.at(static_cast<std::size_t>(summary.format))));
  if (!summary.table.empty()) print_line("Listed the files and their counters in " + summary.table);
  // A row that a running job has yet to make is no bad frame.
  const auto may_be_bad = [&] {
    const results::RunStatus status = results::run_status(request.result);
    return status.skipped > 0 || !(status.is_alive() || status.state == "finished");
  };
  return summary.left_out > 0 && may_be_bad() ? ExitCode::skipped_frames : ExitCode::done;
}

}  // namespace

Command export_command() {
  const auto request = std::make_shared<exports::Request>();
  return {
      .name = "export",
      .summary = "Write a result in another program's format",
      .operands = "OUT.h5",
      .options = export_options(*request),
      .examples = {"ringfold export out.h5 --format xye -o pattern.xye --frames 0",
                   "ringfold export out.h5 --format fullprof -o '{source}.dat'",
                   "ringfold export out.h5 -o patterns.npz",
                   "ringfold export fitted.h5 -o table.csv --quantities"},
      .run = on_root([request](const Arguments& arguments) {
        request->result = only_operand(arguments, "export OUT.h5 -o FILE");
        return run_export(*request);
      }),
  };
}

}  // namespace ringfold::cli
