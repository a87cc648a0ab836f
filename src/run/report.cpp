#include "run/report.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/version.hpp"
#include "run/console.hpp"
#include "run/memory.hpp"
#include "run/plan_text.hpp"

namespace ringfold::run {
namespace {

using Json = nlohmann::ordered_json;

/// Goes up when a key of the report changes its meaning, not when one is added.
constexpr int report_format = 1;

Json json_of(const Phases& phases) {
  Json object = Json::object();
  for (const auto& [name, seconds] : phases) object[name] = seconds;
  return object;
}

double seconds_of(const Phases& phases, const std::string& name) {
  const auto phase =
      std::find_if(phases.begin(), phases.end(), [&](const auto& p) { return p.first == name; });
  return phase == phases.end() ? 0 : phase->second;
}

std::string counted(Index count, const std::string& noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string pattern_text(const sink::Pattern& pattern) {
  std::vector<std::string> axes;
  for (const sink::Axis& axis : pattern.axes) {
    axes.push_back(concat(axis.centres.size(), " bins of ", axis.long_name, " from ", axis.centres.front(),
                          " to ", axis.centres.back(), " ", axis.units));
  }
  return concat("/entry/", pattern.name, pattern.name.empty() ? "" : "/", "data: ", join(axes, ", by "));
}

}  // namespace

double Report::frames_per_second() const {
  const double busy = seconds_of(phases, "integrate") + seconds_of(phases, "merge");
  return busy > 0 ? static_cast<double>(frames_integrated) / busy : 0;
}

std::string report_json(const Report& report) {
  Json ranks = Json::array();
  for (const RankReport& rank : report.ranks) {
    ranks.push_back({{"rank", ranks.size()},
                     {"host", rank.location.host},
                     {"cpus", rank.location.seat.cpus},
                     {"numa", rank.location.seat.numa},
                     {"l3", rank.location.seat.l3},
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
                   {"frames_integrated", report.frames_integrated},
                   {"frames_skipped", report.frames_skipped},
                   {"rows", report.rows},
                   {"seconds", report.seconds},
                   {"frames_per_second", report.frames_per_second()},
                   {"simd", report.simd},
                   {"matrix_bytes", report.matrix_bytes},
                   {"tasks_reissued", report.tasks_reissued},
                   {"phases", json_of(report.phases)},
                   {"setup_phases", json_of(report.setup_phases)},
                   {"merge_phases", json_of(report.merge_phases)},
                   {"ranks", ranks}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string summary(const Report& report) {
  if (report.outcome == Report::Outcome::dry_run) return join(report.plan, "\n");
  const bool summed = report.rows != report.frames;
  const auto skipped = report.frames_skipped == 0
                           ? ""
                           : concat("\n", counted(report.frames_skipped, summed ? "row" : "frame"),
                                    " skipped and left NaN; /entry/frames/status says which and why");
  if (report.outcome == Report::Outcome::already_finished) {
    return concat(report.output, " is already finished; nothing to do", skipped);
  }
  const double rate = report.frames_per_second();
  return concat("Integrated ", counted(report.frames_integrated, "frame"), " on ",
                counted(std::ssize(report.ranks), "rank"), " (", report.simd, ") at ", std::fixed,
                std::setprecision(rate < 100 ? 1 : 0), rate, " frames/s\nWrote ", report.output, " in ",
                duration_text(report.seconds), ": set-up ", duration_text(seconds_of(report.phases, "setup")),
                ", integration ", duration_text(seconds_of(report.phases, "integrate")), ", merge ",
                duration_text(seconds_of(report.phases, "merge")), skipped);
}

std::vector<std::string> plan_text(const Job& job, int ranks) {
  constexpr std::array<const char*, 3> write_modes{"subfiles", "collective", "virtual"};
  const Outline& outline = job.outline;
  std::vector<std::string> lines;
  const auto add = [&](const char* label, const auto&... parts) {
    lines.push_back(concat(std::left, std::setw(10), label, parts...));
  };
  for (std::size_t detector = 0; detector < job.inputs.detectors.size(); ++detector) {
    const source::Stack& stack = job.inputs.detectors[detector].stack;
    const source::StackInfo& info = stack.info();
    add("input", stack.files().front().path, " (", info.format, ", ",
        counted(std::ssize(stack.files()), "file"), ")");
    add("frames", info.selected.count, " of ", info.frames, ", ", info.shape.text(), " ", name_of(info.type));
    add("detector", job.recipe->detector_names[detector]);
  }
  for (const sink::Pattern& pattern : job.description.patterns) add("result", pattern_text(pattern));
  add("output", outline.settings.output, ": ", counted(outline.rows, "row"), ", ",
      size_text(outline.rows * outline.row_bytes), ", --write ",
      write_modes.at(static_cast<std::size_t>(outline.settings.open.mode)));
  add("ranks", ranks, " (", kernel::simd_target(), ")");
  add("memory", "up to ", size_text(rank_bytes(outline)), " a rank, and a matrix of ",
      size_text(job.matrix->slabs().bytes()), " for each NUMA domain");
  lines.emplace_back("Nothing was written (--dry-run).");
  return lines;
}

}  // namespace ringfold::run
