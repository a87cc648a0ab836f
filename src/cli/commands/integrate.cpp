#include <iostream>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/follow_options.hpp"
#include "cli/options/integrate_options.hpp"
#include "job/follow/follow.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::cli {
namespace {

std::string summary_of(const job::Report& report) {
  const double rate = report.frames_per_second();
  const auto phase = [&](const char* name) { return duration_text(job::seconds_of(report.phases, name)); };
  return fmt::format(
      "Integrated {} on {} ({}) at {:.{}f} frames/s\nWrote {} in {}: set-up {}, integration {}, merge {}{}",
      counted(report.frames_done, "frame"), counted(std::ssize(report.ranks), "rank"), kernel::simd_target(),
      rate, rate < 100 ? 1 : 0, report.output, duration_text(report.seconds), phase("setup"),
      phase("integrate"), phase("merge"),
      job::seconds_of(report.phases, "wait") > 0 ? ", waiting " + phase("wait") : "");
}

ExitCode run_integrate(job::Team& team, const Arguments& arguments) {
  const Observer observer = console_observer();
  job::Integration job;
  const bool follows = team.from_root([&] {
    job::with_notices(observer, [&](Notices& notices) { job = make_integration(arguments, notices); });
    expect_following(arguments, job.following.is_on);
    return job.following.is_on && !job.dry_run;
  });
  job::MatrixCache cache;
  job::Report report =
      follows ? job::follow_job(team, job, cache, observer) : job::run_job(team, job, cache, observer);
  if (job.dry_run) {
    std::cout << report.text << '\n';
    return ExitCode::done;
  }
  report.text = summary_of(report);
  return conclude(team, report);
}

}  // namespace

Command integrate_command() {
  return {"integrate",
          "Turn a stack of detector frames into diffraction patterns",
          "INPUT[::/dataset]...",
          integrate_options(),
          {"mpirun -n 8 ringfold integrate scan_master.h5 --poni geometry.poni -o patterns.h5",
           "ringfold integrate stack.h5 --config azimint.json --frames 0:100 -o patterns.h5",
           "ringfold integrate images --poni geometry.poni --follow --expect 3600 -o live.h5",
           "ringfold integrate 'scan_*.h5' --poni geometry.poni --npt-azim 360 -o cakes.h5 --resume"},
          run_integrate};
}

}  // namespace ringfold::cli
