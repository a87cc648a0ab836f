// scaling_probe MODE [NAME=VALUE]...   prints one JSON object. The names are the members of Scenario.
//
//   simulate   the model.
//   rehearse   the real farm under mpirun, with ranks that sleep for as long as their batches would take.
//              Sleeping needs no core, so a small machine can check the model at dozens of ranks.
//   serve      under mpirun -n 2: empty tasks, as fast as the root can hand them out.
//   list       under mpirun -n 2: the same for the real pass over the frames in tiny.h5. The root lists them
//   as
//              it would for `ranks` ranks and frames of `frame_pixels`, in tasks of `batch` frames.
//   look-up    the worker's part of listing these tasks.
#include <iostream>
#include <map>
#include <thread>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "job/farm/farm.hpp"
#include "listing_costs.hpp"
#include "mpi/session.hpp"
#include "simulation.hpp"

namespace ringfold::scaling {
namespace {

Scenario read_scenario(std::span<const std::string> words) {
  std::map<std::string, double> values;
  for (const std::string& word : words) {
    const auto parts = split(word, '=');
    values[parts.front()] = parse_number(parts.back(), word);
  }
  const auto take = [&]<class T>(const char* name, T& member) {
    if (const auto given = values.extract(name)) member = static_cast<T>(given.mapped());
  };
  Scenario scenario;
  take("ranks", scenario.ranks);
  take("items", scenario.items);
  take("batch", scenario.batch);
  take("max_task", scenario.max_task);
  take("reissue", scenario.reissue);
  take("item_seconds", scenario.item_seconds);
  take("jitter", scenario.jitter);
  take("slow_ranks", scenario.slow_ranks);
  take("slowdown", scenario.slowdown);
  take("item_bytes", scenario.item_bytes);
  take("bandwidth", scenario.bandwidth);
  take("list_seconds", scenario.list_seconds);
  take("serve_seconds", scenario.serve_seconds);
  take("latency_seconds", scenario.latency_seconds);
  take("look_up_task_seconds", scenario.look_up_task_seconds);
  take("look_up_item_seconds", scenario.look_up_item_seconds);
  take("frame_pixels", scenario.frame_pixels);
  if (!values.empty()) throw Refused("a scenario has no {}", values.begin()->first);
  return scenario;
}

Outcome time_farm(job::Team& team, const job::Farm& farm) {
  team.barrier();
  const Stopwatch watch;
  const job::FarmResult result = job::run_farm(team, farm, {});
  Outcome outcome{watch.seconds(), 0, result.reissued};
  for (const job::RankWork& rank : result.ranks) outcome.tasks += rank.tasks;
  return outcome;
}

Outcome rehearse(job::Team& team, const Scenario& scenario) {
  const double item_seconds = scenario.item_seconds * scenario.slowdown_of(team.rank());
  job::Farm farm;
  farm.work = scenario.work();
  farm.perform = [&](Range items, ByteView, const Heartbeat& heartbeat) {
    for (Index left = items.size(); left > 0; left -= scenario.batch) {
      if (left < items.size()) heartbeat();
      const auto count = static_cast<double>(std::min(left, scenario.batch));
      std::this_thread::sleep_for(std::chrono::duration<double>(count * item_seconds));
    }
    return Bytes{};
  };
  return time_farm(team, farm);
}

Outcome serve(job::Team& team, const Scenario& scenario) {
  if (team.size() < 2) throw Refused("serve needs mpirun -n 2");
  job::Farm farm;
  farm.work = scenario.work();
  farm.work.max_task = scenario.batch;
  farm.describe = [&](Range items) { return Bytes(items.size() * static_cast<Index>(scenario.item_bytes)); };
  // The root never finishes its own task, so it does nothing but serve; in the end another rank takes it.
  farm.perform = [&](Range, ByteView, const Heartbeat& heartbeat) {
    while (team.is_root()) heartbeat();
    return Bytes{};
  };
  return time_farm(team, farm);
}

ExitCode probe(job::Team& team, const std::vector<std::string>& words) {
  const std::map<std::string, Outcome (*)(job::Team&, const Scenario&)> modes{
      {"simulate", [](job::Team&, const Scenario& scenario) { return simulate(scenario); }},
      {"rehearse", rehearse},
      {"serve", serve},
      {"list", time_root_listing},
      {"look-up", time_worker_listing}};
  if (words.empty() || !modes.contains(words[0]))
    throw Refused("name a mode: simulate, rehearse, serve, list or look-up");
  Scenario scenario = read_scenario(std::span(words).subspan(1));
  if (words[0] == "rehearse" || words[0] == "serve") scenario.ranks = team.size();
  const Outcome outcome = modes.at(words[0])(team, scenario);
  if (team.is_root()) {
    std::cout << R"({"seconds": )" << outcome.seconds << R"(, "ideal_seconds": )" << scenario.ideal_seconds()
              << R"(, "tasks": )" << outcome.tasks << R"(, "reissued": )" << outcome.reissued << "}\n";
  }
  return ExitCode::done;
}

}  // namespace
}  // namespace ringfold::scaling

int main(int argc, char** argv) {
  return ringfold::mpi::run_program(
      [&](ringfold::job::Team& team) {
        return ringfold::scaling::probe(team, {argv + 1, argv + argc});
      },
      [](const std::string& message) { std::cerr << message << '\n'; });
}
