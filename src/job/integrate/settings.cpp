#include "job/integrate/settings.hpp"

#include <cmath>

#include "base/text.hpp"
#include "io/config/recipe.hpp"
#include "io/frames/stack.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::job {

std::vector<Option> job_options() {
  constexpr auto path = Option::Kind::path;
  std::vector<Option> table{{"output,o", "FILE", "The result, a NeXus file.", path}};
  const auto add = [&](const std::vector<Option>& more) {
    table.insert(table.end(), more.begin(), more.end());
  };
  add(config::options());
  add({
      {"monitor", "FILE::/dataset",
       "Divide each frame by its value here; ::/dataset alone is looked for in each input. Several multiply. "
       "Zero or NaN makes a bad frame.",
       path, true},
      {"sum-frames", "N", "Add each N frames before dividing, for one row of the result."},
      {"scan-shape", "A,B",
       "Also fold the rows into a map of A lines of B points. Default: the input's own."},
      {"zigzag", "", "Every second line of the scan was recorded backwards."},
      {"copy", "::/dataset", "Carry a motor or counter along; FILE::/dataset takes it from another file.",
       path, true},
  });
  add(io::options());
  add({
      {"write", "subfiles|collective|virtual",
       "Merge each rank's own files (the default), write one file through parallel HDF5, or keep the ranks' "
       "files under a virtual dataset."},
      {"resume", "", "Finish an earlier run. Starts if there is none, and does nothing if it is finished."},
      {"overwrite", "",
       "Replace an existing result, once the new one is whole. With --resume, only if inputs or options "
       "changed."},
      {"on-bad-frame", "stop|skip", "Stop (the default), or leave the frame's row NaN and end with code 3."},
      {"stall-timeout", "SECONDS",
       fmt::format("Give up on a rank that is silent for this long. Default: {:g}.", mpi::default_patience)},
      {"report", "FILE", "Write frame counts, timings and each rank's place as JSON.", path},
      {"dry-run", "", "Check everything, print the plan and write nothing."},
  });
  return table;
}

Settings read_settings(const Arguments& arguments) {
  Settings settings;
  settings.output = arguments.last("output").value_or("");
  settings.report = arguments.last("report").value_or("");
  const auto mode = arguments.last("write");
  if (mode == "collective") settings.open.mode = results::WriteMode::collective;
  if (mode == "virtual") settings.open.mode = results::WriteMode::virtual_dataset;
  settings.open.resume = arguments.has("resume");
  settings.open.overwrite = arguments.has("overwrite");
  settings.read = io::read_options(arguments);
  settings.dry_run = arguments.has("dry-run");
  settings.skip_bad_frames = arguments.last("on-bad-frame") == "skip";
  if (const auto text = arguments.last("stall-timeout")) {
    settings.stall_timeout = parse_number(*text, "--stall-timeout");
    if (!std::isfinite(settings.stall_timeout) || settings.stall_timeout < 1) {
      throw Refused("--stall-timeout is {}; give a number of seconds, 1 or more", in_quotes(*text));
    }
  }
  return settings;
}

}  // namespace ringfold::job
