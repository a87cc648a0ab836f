#include "cli/bench/bench.hpp"

#include <iostream>

#include "base/file.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/integrate_options.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/plot/chart.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::cli {
namespace {

plot::Chart scaling_chart(const bench::Bench& bench) {
  plot::Line measured{"measured", {}, {}, {}, plot::Line::Style::marked};
  for (const bench::Trial& trial : bench.by_ranks) {
    measured.x.push_back(trial.ranks);
    measured.y.push_back(trial.frames_per_second);
  }
  const double ranks = bench.ranks;
  const plot::Line ideal{"ideal", {0, ranks}, {0, ranks * measured.y.front()}, {}, plot::Line::Style::dashed};
  const plot::Line stored{
      "from storage", {ranks}, {bench.from_storage.frames_per_second}, {}, plot::Line::Style::marked};
  return {"Speed against ranks", "ranks", "frames/s", plot::Lines{{measured, ideal, stored}, true}};
}

struct BenchArguments {
  bench::Request request;
  std::string picture;
  std::string report;
};

ExitCode run_bench(job::Team& team, const Arguments& arguments, BenchArguments& own) {
  if (!own.picture.empty()) plot::check_picture_name(own.picture);
  const Observer observer{print_notice};
  own.request.outputs = {own.picture, own.report};
  team.from_root([&] {
    job::with_notices(observer,
                      [&](Notices& notices) { own.request.job = make_integration(arguments, notices); });
  });
  own.request.job.output.report.clear();
  const bench::Bench result = bench::run_bench(team, own.request, observer);
  team.from_root([&] {
    std::cout << bench_text(result) << std::flush;
    if (!own.report.empty()) replace_file(own.report, bench_json(result));
    if (!own.picture.empty()) plot::draw(scaling_chart(result), own.picture);
  });
  return ExitCode::done;
}

}  // namespace

Command bench_command() {
  const auto own = std::make_shared<BenchArguments>();
  const auto set_seconds = [own](const Value& value) {
    own->request.seconds = value.number();
    if (!(value.number() > 0 && value.number() <= 3600))
      throw Refused("{} is {}; give a number above 0, up to 3600", value.option, value.text);
  };
  const Options options{
      output_option("Draw frames/s against ranks, as PNG or SVG.", own->picture),
      report_option(own->report),
      {"seconds", "S", "The time for each stage alone; a whole run gets twice that. Default: 1.",
       set_seconds},
      {"scratch", "FOLDER", "Where to try writing: best where the results will go. Default: here.",
       store(own->request.scratch), Option::path}};
  return {"bench",
          "Find what limits an integration on this machine",
          "INPUT[::/dataset]...",
          options + integrate_options(false),
          {"mpirun -n 32 ringfold bench scan_master.h5 --poni geometry.poni -o scaling.png"},
          [own](job::Team& team, const Arguments& arguments) { return run_bench(team, arguments, *own); }};
}

}  // namespace ringfold::cli
