#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/options.hpp"
#include "cli/options/shared_options.hpp"
#include "io/export/exports.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::cli {
namespace {

constexpr const char* export_formats = "xy|xye|chi|csv|npz|zarr|hspy";

struct Export {
  std::string path;
  bool overwrite = false;
  std::string format;
  std::vector<Slice> rows;
  std::string name;
  bool keep_axis = false;
};

std::string format_of(const std::string& path) {
  for (const std::string& format : split(export_formats, '|')) {
    if (lower_case(path).ends_with("." + format)) return format;
  }
  throw Refused("cannot tell the format from the name {}; add --format {}", path, export_formats);
}

ExitCode run_export(const std::string& input, const Export& asked) {
  if (asked.path.empty()) throw Refused("name what to write with -o PATH");
  const std::string format = asked.format.empty() ? format_of(asked.path) : asked.format;
  const results::Result result(input, asked.name);
  const std::vector<Index> rows = io::Selection(asked.rows, result.rows()).list();
  const exports::Request request{result, rows, asked.path, asked.overwrite};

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
                                           asked.keep_axis, notices);
    print_notices(notices);
  }
  print_line(
      fmt::format("Exported {} of {} frames as {}", std::ssize(rows) - left_out, result.rows(), format));
  return left_out > 0 ? ExitCode::skipped_frames : ExitCode::done;
}

}  // namespace

Command export_command() {
  const auto asked = std::make_shared<Export>();
  return {
      .name = "export",
      .summary = "Write a result in another program's format",
      .operands = "OUT.h5",
      .options = destination_options("What to write. A text format gets a file for each frame: several "
                                     "frames of scan.xy go to scan_0000.xy, scan_0001.xy, ...",
                                     asked->path, asked->overwrite) +
                 result_options(asked->rows, asked->name) +
                 Options{{"format", export_formats, "Default: by the ending of the output's name.",
                          store(asked->format)},
                         {"keep-axis", "",
                          "In xy, xye and chi, keep the result's own unit. Default: 2theta in degrees.",
                          store(asked->keep_axis)}},
      .examples = {"ringfold export out.h5 --format xye -o pattern.xye --frames 0",
                   "ringfold export out.h5 -o patterns.npz"},
      .run = on_root([asked](const Arguments& arguments) {
        return run_export(only_operand(arguments, "export OUT.h5 -o FILE"), *asked);
      }),
  };
}

}  // namespace ringfold::cli
