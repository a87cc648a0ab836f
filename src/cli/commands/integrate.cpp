#include <iostream>

#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "job/integrate/console.hpp"
#include "job/integrate/job.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

ExitCode integrate(const Arguments& arguments) {
  job::MatrixCache cache;
  const job::Report report = job::run_job(
      mpi::world(), arguments, cache, job::console_observer(std::cerr, job::stderr_is_terminal(), "frames"));
  if (report.outcome != job::Report::Outcome::dry_run) {
    print_line(job::summary(report));
  } else if (speaks()) {
    std::cout << job::summary(report) << '\n';
  }
  return report.exit_code();
}

}  // namespace

Command integrate_command() {
  return {"integrate",
          "Turn a stack of detector frames into diffraction patterns",
          "INPUT[::/dataset]...",
          job::job_options(),
          {"mpirun -n 8 ringfold integrate scan_master.h5 --poni geometry.poni -o patterns.h5",
           "ringfold integrate stack.h5 --config azimint.json --frames 0:100 -o patterns.h5",
           "ringfold integrate 'scan_*.h5' --poni geometry.poni --npt-azim 360 -o cakes.h5 --resume"},
          integrate};
}

}  // namespace ringfold::cli
