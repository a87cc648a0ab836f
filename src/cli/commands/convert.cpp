#include "job/convert/convert.hpp"

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {

Command convert_command() {
  const auto job = std::make_shared<convert::Conversion>();
  const Option chunks{
      "chunks", "A,B,C",
      "The chunk's size along each axis: frames (or each scan axis), rows, columns. Default: one frame.",
      [job](const Value& value) { job->storage.chunks = parse_extents(value.text, value.option); }};
  return {"convert",
          "Rechunk and recompress any stack, to HDF5 or Zarr",
          "INPUT[::/dataset]...",
          storage_options(job->storage, job->output) + Options{chunks} + scan_options(job->input) +
              reading_options(job->input) + trouble_options(job->output) +
              Options{report_option(job->output.report)},
          {"mpirun -n 8 ringfold convert 'frames/*.cbf' -o stack.h5",
           "ringfold convert scan.mib --scan-shape 256,256 --chunks 8,8,256,256 --codec zstd -o scan.zspy",
           "ringfold convert scan_master.h5 --frames ::100 -o picked.h5"},
          [job](job::Team& team, const Arguments& arguments) {
            job->input.paths = arguments.operands;
            keep_freed_memory();
            return conclude(team, convert::run_convert(team, *job, console_observer()));
          }};
}

}  // namespace ringfold::cli
