#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"
#include "io/export/exports.hpp"
#include "io/results/status.hpp"

namespace ringfold::cli {
namespace {

Options export_options(exports::Request& request) {
  using exports::format_names;
  return destination_options(
             "What to write. A text format gets a file for each frame: several frames of scan.xy go to "
             "scan_0000.xy, scan_0001.xy, ... {source} in the name stands for the frame's own file.",
             request.output, request.overwrite) +
         result_options(request.frames, request.name) +
         Options{{"format", join({format_names.begin(), format_names.end()}, "|"),
                  "Default: by the ending of the output's name.",
                  [&](const Value& value) { request.format = value.one_of<exports::Format>(format_names); }},
                 {"keep-axis", "",
                  "In xy, xye, chi and fullprof, keep the result's own unit. Default: 2theta in degrees.",
                  store(request.keep_axis)},
                 {"quantities", "", "Write one CSV table of all counters, fits, windows and strains.",
                  store(request.quantities)},
                 {"ignore-checksums", "", "Also use rows that have changed since they were written.",
                  store(request.ignore_checksums)}};
}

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
