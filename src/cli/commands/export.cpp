#include "base/option_table.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "io/export/exports.hpp"
#include "io/frames/stack.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

Option format_option() {
  return {"format", "xy|xye|chi|csv|npz|zarr|hspy", "Default: by the ending of the output's name."};
}

std::string format_of(const Arguments& arguments, const std::string& path) {
  if (const auto given = arguments.last("format")) return *given;
  for (const std::string& format : choices_of(format_option())) {
    if (lower_case(path).ends_with("." + format)) return format;
  }
  throw Refused("cannot tell the format from the name {}; add --format {}", path, format_option().value);
}

ExitCode run_export(const Arguments& arguments) {
  if (arguments.positional.size() != 1)
    throw Refused("export takes one result: ringfold export OUT.h5 -o FILE");
  const std::string path = arguments.last("output").value_or("");
  if (path.empty()) throw Refused("name what to write with -o PATH");
  const std::string format = format_of(arguments, path);
  const results::Result result(arguments.positional[0], arguments.last("name").value_or(""));
  const std::vector<Index> rows =
      io::Selection(io::parse_slices(arguments.last("frames").value_or(":"), "--frames"), result.rows())
          .list();
  const exports::Request request{result, rows, path, arguments.has("overwrite")};

  Index left_out = 0;
  if (format == "npz") {
    exports::write_npz(request);
  } else if (format == "zarr") {
    exports::write_zarr(request);
  } else if (format == "hspy") {
    exports::write_hspy(request);
  } else if (format == "csv") {
    exports::write_csv_files(request);
  } else {
    using enum exports::PowderFormat;
    Notices notices;
    left_out = exports::write_powder_files(request,
                                           format == "xy"    ? xy
                                           : format == "xye" ? xye
                                                             : chi,
                                           arguments.has("keep-axis"), notices);
    print_notices(notices);
  }
  print_line(
      fmt::format("Exported {} of {} frames as {}", std::ssize(rows) - left_out, result.rows(), format));
  return left_out > 0 ? ExitCode::skipped_frames : ExitCode::done;
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .summary = "Write a result in another program's format",
      .operands = "OUT.h5",
      .options =
          {
              {"output,o", "PATH",
               "What to write. A text format gets a file for each frame: several frames of scan.xy go to "
               "scan_0000.xy, scan_0001.xy, ...",
               Option::Kind::path},
              format_option(),
              {"frames", "A:B:S",
               "The result's frames to export, as a Python slice or one number. Default: all."},
              {"name", "NAME", "Which of several outputs, such as sector_0. Default: the first."},
              {"keep-axis", "",
               "In xy, xye and chi, keep the result's own unit. Default: 2theta in degrees."},
              {"overwrite", "", "Replace files that exist."},
          },
      .examples = {"ringfold export out.h5 --format xye -o pattern.xye --frames 0",
                   "ringfold export out.h5 -o patterns.npz"},
      .run =
          [](const Arguments& arguments) {
            return mpi::world().from_root([&] { return run_export(arguments); });
          },
  };
}

}  // namespace ringfold::cli
