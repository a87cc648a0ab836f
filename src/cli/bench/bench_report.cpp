// The benchmark's figures, and what follows from them.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/bench/bench.hpp"

namespace ringfold::bench {
namespace {

constexpr int bench_format = 1;

/// Smaller differences than this are noise on most machines.
constexpr double worth_saying = 1.15;

struct Stage {
  const char* key;
  const char* label;
  double seconds;  ///< For one frame on one rank.
  double bound;    ///< The frames/s that the job would reach on its ranks if this stage were all.
  const char* remedy;
};

double rate(double seconds) { return 1 / std::max(seconds, 1e-9); }

std::vector<Stage> stages_of(const Bench& bench) {
  const StageCosts& costs = bench.costs;
  const auto on_every_rank = [&](const char* key, double seconds, const char* remedy) {
    return Stage{key, key, seconds, bench.ranks * rate(seconds), remedy};
  };
  return {
      {"listing", "listing (rank 0 only)", costs.list, rate(costs.list),
       "rewrite the stack with fewer, larger chunks (ringfold convert), or split the job"},
      on_every_rank("reading", costs.read,
                    "try --read mmap, or store the frames compressed (ringfold convert)"),
      on_every_rank(
          "decoding", costs.decode,
          "use more ranks; bitshuffle-LZ4 with one frame a chunk decodes fastest (ringfold inspect)"),
      on_every_rank("integrating", costs.integrate,
                    "use more ranks; --split no, fewer bins and the plain mean also cost less"),
      on_every_rank("writing", costs.write, "use --write virtual, --sum-frames or fewer bins"),
  };
}

std::string whole(double value) { return fmt::format("{:.{}f}", value, value < 100 ? 1 : 0); }

std::string milliseconds(double seconds) { return fmt::format("{:.4f}", 1000 * seconds); }

template <class... Cells>
std::string table_row(const std::string& label, const Cells&... cells) {
  return (fmt::format("  {:<24}", label) + ... + fmt::format("{:>14}", cells));
}

double ideal(const Bench& bench, const Trial& trial) {
  return trial.ranks * bench.by_ranks.front().frames_per_second;
}

std::string trial_row(const Bench& bench, const std::string& label, const Trial& trial) {
  return table_row(label, whole(trial.frames_per_second), whole(ideal(bench, trial)),
                   fmt::format("{}%", std::lround(100 * trial.frames_per_second / ideal(bench, trial))),
                   trial.frames);
}

std::vector<std::string> advice(const Bench& bench) {
  std::vector<std::string> lines;
  const Trial& all = bench.by_ranks.back();
  const auto stages = stages_of(bench);
  const Stage& tightest = *std::min_element(stages.begin(), stages.end(),
                                            [](const Stage& a, const Stage& b) { return a.bound < b.bound; });
  lines.push_back(fmt::format("With the frames in memory, {} sets the tightest bound: {}.", tightest.key,
                              tightest.remedy));
  if (all.frames_per_second > worth_saying * bench.from_storage.frames_per_second) {
    lines.push_back(
        fmt::format("Storage holds the job to {} frames/s: stripe the files over more targets, or copy them "
                    "to a faster disk.",
                    whole(bench.from_storage.frames_per_second)));
  }
  const Trial& best = *std::max_element(
      bench.by_route.begin(), bench.by_route.end(),
      [](const Trial& a, const Trial& b) { return a.frames_per_second < b.frames_per_second; });
  if (best.frames_per_second > worth_saying * all.frames_per_second)
    lines.push_back(fmt::format("--read {} was faster here than --read {}.", best.route, all.route));
  if (bench.ranks == 1) {
    lines.emplace_back("To see how the job scales, start this under mpirun -n N.");
  } else if (ideal(bench, all) > worth_saying * all.frames_per_second) {
    lines.emplace_back(
        "The ranks fall short of the ideal: see that each has a core and several batches of 16 frames.");
  }
  lines.push_back(fmt::format(
      "Rank 0 lists fast enough for about {} ranks. In a larger job, the workers list HDF5 frames.",
      std::llround(rate(bench.costs.list) / bench.by_ranks.front().frames_per_second)));
  const double seconds = static_cast<double>(bench.frames) / bench.from_storage.frames_per_second;
  lines.push_back(fmt::format("All {} frames would take about {} on {}, after {} of set-up.", bench.frames,
                              duration_text(seconds), counted(bench.ranks, "rank"),
                              duration_text(bench.setup_seconds)));
  return lines;
}

}  // namespace

std::string bench_text(const Bench& bench) {
  std::vector<std::string> lines{
      "Each stage alone, in frames/s",
      table_row("", "ms a frame", "one rank", fmt::format("bound for {}", bench.ranks))};
  for (const Stage& stage : stages_of(bench))
    lines.push_back(
        table_row(stage.label, milliseconds(stage.seconds), whole(rate(stage.seconds)), whole(stage.bound)));
  // Ranks share the storage, so one rank's figure says nothing of their bound. A whole run below does.
  const double stored = bench.costs.read_stored;
  lines.push_back(table_row("reading from storage", milliseconds(stored), whole(rate(stored))));
  lines.insert(lines.end(), {"", "All together", table_row("", "frames/s", "ideal", "efficiency", "frames")});
  for (const Trial& trial : bench.by_ranks)
    lines.push_back(trial_row(bench, counted(trial.ranks, "rank"), trial));
  lines.push_back(trial_row(bench, counted(bench.ranks, "rank") + ", from storage", bench.from_storage));
  for (const Trial& trial : bench.by_route)
    lines.push_back(
        trial_row(bench, fmt::format("{}, --read {}", counted(bench.ranks, "rank"), trial.route), trial));
  lines.insert(lines.end(), {"", "What to change"});
  for (const std::string& line : advice(bench)) lines.push_back(fmt::format("  {}", line));
  return join(lines, "\n") + "\n";
}

std::string bench_json(const Bench& bench) {
  using Json = nlohmann::ordered_json;
  const auto json_of = [](const Trial& trial) {
    return Json{{"ranks", trial.ranks},
                {"read", trial.route},
                {"frames", trial.frames},
                {"frames_per_second", trial.frames_per_second}};
  };
  Json result{
      {"format_version", bench_format}, {"frames", bench.frames}, {"setup_seconds", bench.setup_seconds}};
  for (const Stage& stage : stages_of(bench))
    result["stages"][stage.key] = {{"frames_per_second", rate(stage.seconds)}, {"bound", stage.bound}};
  result["stages"]["reading_from_storage"] = {{"frames_per_second", rate(bench.costs.read_stored)}};
  for (const Trial& trial : bench.by_ranks) result["by_ranks"].push_back(json_of(trial));
  for (const Trial& trial : bench.by_route) result["by_route"].push_back(json_of(trial));
  result["from_storage"] = json_of(bench.from_storage);
  result["advice"] = advice(bench);
  return result.dump(2) + "\n";
}

}  // namespace ringfold::bench
