#include "run/bench.hpp"

#include <iostream>

#include "app/command.hpp"
#include "app/messages.hpp"
#include "base/file.hpp"
#include "comm/session.hpp"
#include "plot/chart.hpp"

namespace ringfold::app {
namespace {

plot::Chart scaling_chart(const run::Bench& bench) {
  plot::Line measured{"measured", {}, {}, {}, plot::Line::Style::marked};
  for (const run::Trial& trial : bench.by_ranks) {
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
  run::Observer observer;
  observer.notice = print_notice;
  const run::Bench result = run::run_bench(comm::world(), arguments, observer);
  comm::world().from_root([&] {
    std::cout << run::bench_text(result) << std::flush;
    if (report) replace_file(*report, run::bench_json(result));
    if (picture) plot::draw(scaling_chart(result), *picture);
  });
  return ExitCode::done;
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Find what limits an integration on this machine",
          "INPUT[::/dataset]...",
          run::bench_options(),
          {"mpirun -n 32 ringfold bench scan_master.h5 --poni geometry.poni -o scaling.png"},
          bench};
}

}  // namespace ringfold::app
