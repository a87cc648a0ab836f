#include "job/pass/report.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "compute/kernel/engine.hpp"
#include "job/pass/memory.hpp"

namespace ringfold::job {
namespace {

using Json = nlohmann::ordered_json;

/// Goes up when a key of the report changes its meaning, not when one is added.
constexpr int report_format = 1;

Json json_of(const Phases& phases) {
  Json object = Json::object();
  for (const auto& [name, seconds] : phases) object[name] = seconds;
  return object;
}

void add_seconds(Phases& phases, const std::string& name, double seconds) {
  const auto known =
      std::find_if(phases.begin(), phases.end(), [&](const auto& p) { return p.first == name; });
  (known == phases.end() ? phases.emplace_back(name, 0) : *known).second += seconds;
}

std::string report_json(const Report& report) {
  Json ranks = Json::array();
  for (const RankReport& rank : report.ranks) {
    ranks.push_back({{"rank", ranks.size()},
                     {"host", rank.location.host},
                     {"cpus", rank.location.cpus},
                     {"numa", rank.location.numa},
                     {"l3", rank.location.l3},
                     {"pinned", rank.location.pinned},
                     {"frames", rank.frames},
                     {"tasks", rank.tasks},
                     {"stalled", rank.stalled},
                     {"peak_bytes", rank.peak_bytes},
                     {"phases", json_of(rank.phases)}});
  }
  const Json whole{{"format_version", report_format},
                   {"version", version()},
                   {"output", report.output},
                   {"frames", report.frames},
                   {"frames_integrated", report.frames_done},
                   {"frames_skipped", report.rows_skipped},
                   {"rows", report.rows},
                   {"seconds", report.seconds},
                   {"frames_per_second", report.frames_per_second()},
                   {"simd", kernel::simd_target()},
                   {"matrix_bytes", report.matrix_bytes},
                   {"tasks_reissued", report.tasks_reissued},
                   {"phases", json_of(report.phases)},
                   {"setup_phases", json_of(report.setup_phases)},
                   {"merge_phases", json_of(report.merge_phases)},
                   {"ranks", ranks}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

double seconds_of(const Phases& phases, const std::string& name) {
  const auto phase =
      std::find_if(phases.begin(), phases.end(), [&](const auto& p) { return p.first == name; });
  return phase == phases.end() ? 0 : phase->second;
}

void Report::end_phase(const std::string& name) {
  const double lap = phase_watch.lap();
  add_seconds(phases, name, lap);
  seconds += lap;
}

void Report::add_ranks(std::span<const RankReport> work) {
  if (ranks.empty()) return ranks.assign(work.begin(), work.end());
  auto next = work.begin();
  for (RankReport& rank : ranks) {
    if (rank.stalled || next == work.end()) continue;
    rank.frames += next->frames;
    rank.tasks += next->tasks;
    for (const auto& [name, more] : next->phases) add_seconds(rank.phases, name, more);
    rank.stalled = next++->stalled;
  }
}

double Report::frames_per_second() const {
  const double busy = seconds_of(phases, "integrate") + seconds_of(phases, "merge");
  return busy > 0 ? static_cast<double>(frames_done) / busy : 0;
}

void check_report_path(const std::string& report, results::Destination result) {
  if (report.empty()) return;
  const auto whole = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (whole(report) == whole(result.path))
    throw Refused("{} is both the result and the report; give the report another name", report);
  results::check_destination(
      {.path = report, .overwrite = true, .inputs = std::move(result.inputs), .raw = result.raw});
}

void close_report(Team& team, Report& report, const std::string& path) {
  for (const char* name : {"setup", "integrate", "merge"}) {
    if (seconds_of(report.phases, name) == 0) report.end_phase(name);
  }
  const auto ranks = team.gather(std::pair(team.location(), peak_memory()));
  std::tie(report.frames_done, report.rows_skipped) = team.from_root([&] {
    if (report.was_finished) report.ranks.resize(ranks.size());
    auto next = ranks.begin();
    for (RankReport& rank : report.ranks) {
      if (!rank.stalled && next != ranks.end()) std::tie(rank.location, rank.peak_bytes) = *next++;
    }
    if (!path.empty()) replace_file(path, report_json(report));
    return std::pair(report.frames_done, report.rows_skipped);
  });
}

}  // namespace ringfold::job
