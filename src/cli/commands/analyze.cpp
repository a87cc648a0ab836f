#include "job/analysis/analyze.hpp"

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {

Command analyze_command() {
  const auto job = std::make_shared<analysis::Reanalysis>();
  Output& output = job->output;
  return {"analyze",
          "Subtract a blank, average, fit peaks or find the strain in a finished result",
          "RESULT",
          destination_options("The new result, a NeXus file.", output.path, output.overwrite) +
              Options{resume_option(output.resume),
                      heading("Analysis"),
                      {"average", "", "Make one row, the mean of the good rows, before any other step.",
                       store(job->average)},
                      {"reject-outliers", "", "Leave the rows that differ from the others out of the mean.",
                       store(job->reject_outliers)}} +
              blank_options(job->analysis) + step_options(job->analysis) +
              Options{heading("Running"), write_option(output.mode), report_option(output.report)},
          {"ringfold analyze patterns.h5 --baseline snip:20 --fit alpha=14:17.2 -o fits.h5",
           "mpirun -n 8 ringfold analyze cakes.h5 --fit ring=29:33 --strain ring=2.027 -o strain.h5",
           "ringfold analyze sample.h5 --average --reject-outliers --subtract buffer.h5 -o curve.h5"},
          [job](job::Team& team, const Arguments& arguments) {
            job->input = only_operand(arguments, "analyze RESULT -o OUTPUT");
            job->command = command_text("analyze", arguments);
            return conclude(team, analysis::run_analyze(team, *job, console_observer()));
          }};
}

}  // namespace ringfold::cli
