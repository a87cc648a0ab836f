#include "job/integrate/report.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "job/integrate/console.hpp"
#include "job/integrate/memory.hpp"
#include "job/integrate/plan_text.hpp"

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

double seconds_of(const Phases& phases, const std::string& name) {
  const auto phase =
      std::find_if(phases.begin(), phases.end(), [&](const auto& p) { return p.first == name; });
  return phase == phases.end() ? 0 : phase->second;
}

std::string counted(Index count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string pattern_text(const results::Pattern& pattern) {
  std::vector<std::string> axes;
  for (const results::Axis& axis : pattern.axes) {
    axes.push_back(fmt::format("{} bins of {} from {:g} to {:g} {}", axis.centres.size(), axis.long_name,
                               axis.centres.front(), axis.centres.back(), axis.units));
  }
  return fmt::format("/entry/{}{}data: {}", pattern.name, pattern.name.empty() ? "" : "/",
                     join(axes, ", by "));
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
                           : fmt::format("\n{} skipped and left NaN; /entry/frames/status says which and why",
                                         counted(report.frames_skipped, summed ? "row" : "frame"));
  if (report.outcome == Report::Outcome::already_finished) {
    return fmt::format("{} is already finished; nothing to do{}", report.output, skipped);
  }
  const double rate = report.frames_per_second();
  return fmt::format(
      "Integrated {} on {} ({}) at {:.{}f} frames/s\nWrote {} in {}: set-up {}, integration {}, merge {}{}",
      counted(report.frames_integrated, "frame"), counted(std::ssize(report.ranks), "rank"), report.simd,
      rate, rate < 100 ? 1 : 0, report.output, duration_text(report.seconds),
      duration_text(seconds_of(report.phases, "setup")),
      duration_text(seconds_of(report.phases, "integrate")),
      duration_text(seconds_of(report.phases, "merge")), skipped);
}

std::vector<std::string> plan_text(const Job& job, int ranks) {
  constexpr std::array<const char*, 3> write_modes{"subfiles", "collective", "virtual"};
  const Outline& outline = job.outline;
  std::vector<std::string> lines;
  const auto add = [&](const char* label, const std::string& text) {
    lines.push_back(fmt::format("{:<10}{}", label, text));
  };
  for (std::size_t detector = 0; detector < job.inputs.detectors.size(); ++detector) {
    const io::Stack& stack = job.inputs.detectors[detector].stack;
    const io::StackInfo& info = stack.info();
    add("input", fmt::format("{} ({}, {})", stack.files().front().path, info.format,
                             counted(std::ssize(stack.files()), "file")));
    add("frames", fmt::format("{} of {}, {} {}", info.selected.size(), info.frames, info.shape.text(),
                              name_of(info.type)));
    add("detector", job.recipe->detector_names[detector]);
  }
  for (const results::Pattern& pattern : job.description.patterns) add("result", pattern_text(pattern));
  add("output", fmt::format("{}: {}, {}, --write {}", outline.settings.output, counted(outline.rows, "row"),
                            size_text(outline.rows * outline.row_bytes),
                            write_modes.at(static_cast<std::size_t>(outline.settings.open.mode))));
  add("ranks", fmt::format("{} ({})", ranks, kernel::simd_target()));
  add("memory", fmt::format("up to {} a rank, and a matrix of {} for each NUMA domain",
                            size_text(rank_bytes(outline)), size_text(job.matrix->slabs().bytes())));
  lines.emplace_back("Nothing was written (--dry-run).");
  return lines;
}

}  // namespace ringfold::job
