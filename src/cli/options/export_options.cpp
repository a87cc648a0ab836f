#include "cli/options/export_options.hpp"

#include "base/text.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {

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

}  // namespace ringfold::cli
