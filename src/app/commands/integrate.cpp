#include <iostream>

#include "app/command.hpp"
#include "app/messages.hpp"
#include "comm/session.hpp"
#include "run/console.hpp"
#include "run/job.hpp"

namespace ringfold::app {
namespace {

ExitCode integrate(const Arguments& arguments) {
  run::MatrixCache cache;
  const run::Report report = run::run_job(
      comm::world(), arguments, cache, run::console_observer(std::cerr, run::stderr_is_terminal(), "frames"));
  if (report.outcome != run::Report::Outcome::dry_run) {
    print_line(run::summary(report));
  } else if (speaks()) {
    std::cout << run::summary(report) << '\n';
  }
  return report.exit_code();
}

}  // namespace

Command integrate_command() {
  return {"integrate",
          "Turn a stack of detector frames into diffraction patterns",
          "INPUT[::/dataset]...",
          run::job_options(),
          {"mpirun -n 8 ringfold integrate scan_master.h5 --poni geometry.poni -o patterns.h5",
           "ringfold integrate stack.h5 --config azimint.json --frames 0:100 -o patterns.h5",
           "ringfold integrate 'scan_*.h5' --poni geometry.poni --npt-azim 360 -o cakes.h5 --resume"},
          integrate};
}

}  // namespace ringfold::app
