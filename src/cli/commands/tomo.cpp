#include "job/tomo/tomo.hpp"

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {

Command tomo_command() {
  const auto job = std::make_shared<tomo::Tomography>();
  Output& output = job->output;
  const Options options{
      resume_option(output.resume),
      {"translation", "NAME", "The result's motor that moves the sample across the beam.",
       store(job->translation)},
      {"rotation", "NAME", "The result's motor that turns the sample, in degrees.", store(job->rotation)},
      {"axis", "POSITION",
       "The translation at which the beam meets the rotation axis. Default: found from the data.",
       [job](const Value& value) { job->axis = value.finite(); }},
      {"subtract-air", "", "Subtract the mean pattern of the first and last translations.",
       store(job->subtract_air)},
      {"memory", "SIZE", "Each rank's memory for sinograms, such as 200M or 2G. Default: 512M.",
       [job](const Value& value) { job->memory_bytes = parse_memory(value); }}};
  return {"tomo",
          "Reconstruct an XRD-CT slice, with a pattern in each voxel",
          "RESULT",
          destination_options("The slice, a NeXus file like any result.", output.path, output.overwrite) +
              options + Options{heading("Analysis of each voxel")} + step_options(job->analysis) +
              Options{heading("Running"), write_option(output.mode), report_option(output.report)},
          {"ringfold tomo rows.h5 --translation dty --rotation rot --subtract-air -o slice.h5",
           "mpirun -n 8 ringfold tomo rows.h5 --translation dty --rotation rot --axis 0.02 -o slice.h5"},
          [job](job::Team& team, const Arguments& arguments) {
            job->input = only_operand(arguments, "tomo RESULT --translation NAME --rotation NAME -o OUTPUT");
            job->command = command_text("tomo", arguments);
            keep_freed_memory();
            return conclude(team, tomo::run_tomo(team, *job, console_observer()));
          }};
}

}  // namespace ringfold::cli
