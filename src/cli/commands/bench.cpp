#include "job/integrate/bench.hpp"

#include <iostream>

#include "base/file.hpp"
#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "cli/plot/chart.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

plot::Chart scaling_chart(const job::Bench& bench) {
  plot::Line measured{"measured", {}, {}, {}, plot::Line::Style::marked};
  for (const job::Trial& trial : bench.by_ranks) {
    measured.x.push_back(trial.ranks);
    measured.y.push_back(trial.frames_per_second);
  }
  const double ranks = bench.ranks;
  const plot::Line ideal{"ideal", {0, ranks}, {0, ranks * measured.y.front()}, {}, plot::Line::Style::dashed};
  const plot::Line stored{
      "from storage", {ranks}, {bench.from_storage.frames_per_second}, {}, plot::Line::Style::marked};
  return {"Speed against ranks", "ranks", "frames/s", plot::Lines{{measured, ideal, stored}, true}};
}

ExitCode bench(const Arguments& arguments) {
  const auto picture = arguments.last("output");
  const auto report = arguments.last("report");
  if (picture) plot::check_picture_name(*picture);
  job::Observer observer;
  observer.notice = print_notice;
  const job::Bench result = job::run_bench(mpi::world(), arguments, observer);
  mpi::world().from_root([&] {
    std::cout << job::bench_text(result) << std::flush;
    if (report) replace_file(*report, job::bench_json(result));
    if (picture) plot::draw(scaling_chart(result), *picture);
  });
  return ExitCode::done;
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Find what limits an integration on this machine",
          "INPUT[::/dataset]...",
          job::bench_options(),
          {"mpirun -n 32 ringfold bench scan_master.h5 --poni geometry.poni -o scaling.png"},
          bench};
}

}  // namespace ringfold::cli
