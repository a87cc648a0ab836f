// A job in words: for its result, and for --dry-run.
#include <algorithm>

#include "base/text.hpp"
#include "io/config/record.hpp"
#include "job/integrate/movement.hpp"
#include "job/integrate/prepare.hpp"
#include "job/pass/contents.hpp"
#include "job/pass/motion.hpp"
#include "job/pass/scan.hpp"

namespace ringfold::job {
namespace {

std::vector<results::Origin> origins_of(const Inputs& inputs) {
  std::vector<results::Origin> runs;
  for (Index row = 0; row < inputs.rows(); ++row) {
    const io::Origin origin =
        inputs.first().stack.origin(inputs.first().selected()[row * inputs.frames_per_row]);
    results::add_origin(runs, origin.file, origin.index);
  }
  return runs;
}

std::string pattern_text(const results::Pattern& pattern) {
  std::vector<std::string> axes;
  for (const results::Axis& axis : pattern.axes)
    axes.push_back(fmt::format("{} bins of {} from {:g} to {:g} {}", axis.centres.size(), axis.long_name,
                               axis.centres.front(), axis.centres.back(), axis.units));
  return fmt::format("/entry/{}{}data: {}", pattern.name, pattern.name.empty() ? "" : "/",
                     join(axes, ", by "));
}

}  // namespace

results::Description describe_result(const Integration& job, const Inputs& inputs,
                                     const config::ResolvedSetup& resolved, Notices& notices) {
  results::Description result;
  result.rows = inputs.rows();
  result.layout = kernel::row_layout(resolved.rules);
  for (const OutputSetup& output : resolved.setup.outputs)
    result.patterns.push_back(
        {output.name, {}, output.solid_angle, output.polarization.has_value(), {}, output.empty});
  result.arithmetic_version = kernel::arithmetic_version;
  result.parameters = {{"config", config::config_text(resolved, job.input)}, {"command", job.command}};
  result.wavelength_m = resolved.plan.detectors.front().geometry.wavelength_m;
  result.origins = origins_of(inputs);
  for (const DetectorInput& detector : inputs.detectors) {
    for (const io::SourceFile& file : detector.stack.files()) result.files.push_back(file.path);
  }
  if (const auto& monitor = inputs.first().monitor; !monitor.empty())
    result.monitor = row_sums(inputs, [&](Index place) { return monitor[place]; });
  const auto has_dark = [](const matrix::DetectorPlan& detector) { return detector.dark.has_value(); };
  if (!result.monitor.empty() &&
      std::any_of(resolved.plan.detectors.begin(), resolved.plan.detectors.end(), has_dark)) {
    notices.emplace_back(
        "a dark is not scaled by the monitor: it is subtracted from the raw counts. To take away an empty "
        "cell or a buffer, integrate it and use --subtract");
  }
  ScanOfRows scan = find_scan(inputs, job.input, notices);
  result.scan = std::move(scan.scan);
  result.series = std::move(scan.series);
  result.identity = resolved.identity + identity_of(inputs, job.input) + scan.identity;
  describe_movement(inputs, resolved, result, notices);
  warn_of_unheeded_motors(job.input.motion, inputs, result.series, notices);
  result.record = record_of(inputs, resolved, result.identity);
  return result;
}

void describe_again(const Integration& job, PreparedJob& prepared) {
  Notices said_before;
  results::Description longer = describe_result(job, prepared.inputs, *prepared.resolved, said_before);
  longer.layout = std::move(prepared.description.layout);
  longer.patterns = std::move(prepared.description.patterns);
  longer.identity = std::move(longer.identity) + prepared.step_identity;
  prepared.description = std::move(longer);
}

void add_axes(results::Description& description, const std::vector<std::vector<matrix::Axis>>& axes) {
  for (std::size_t output = 0; output < axes.size(); ++output) {
    for (const matrix::Axis& axis : axes[output]) {
      const bool last = &axis == &axes[output].back();
      const bool azimuth = !last && axis.long_name == "chi";
      description.patterns[output].axes.push_back({last ? "radial_axis" : "azimuthal_axis",
                                                   azimuth ? "azimuthal bin center" : axis.long_name,
                                                   axis.symbol, axis.centres, axis.edges});
    }
  }
}

std::string plan_text(const Integration& job, const PreparedJob& prepared, int ranks) {
  constexpr std::array<const char*, 3> write_modes{"subfiles", "collective", "virtual"};
  const Outline& outline = prepared.outline;
  std::vector<std::string> lines;
  const auto add = [&](const char* label, const std::string& text) {
    lines.push_back(fmt::format("{:<10}{}", label, text));
  };
  for (std::size_t detector = 0; detector < prepared.inputs.detectors.size(); ++detector) {
    const io::Stack& stack = prepared.inputs.detectors[detector].stack;
    const io::StackInfo& info = stack.info();
    add("input", fmt::format("{} ({}, {})", stack.files().front().path, info.format,
                             counted(std::ssize(stack.files()), "file")));
    add("frames", fmt::format("{} of {}, {} {}", info.selected.size(), info.frames, info.shape.text(),
                              name_of(info.type)));
    add("detector", prepared.resolved->setup.detectors[detector].calibration.value().detector.name);
  }
  for (const results::Pattern& pattern : prepared.description.patterns) add("result", pattern_text(pattern));
  add("output", fmt::format("{}: {}, {}, --write {}", job.output.path, counted(prepared.inputs.rows(), "row"),
                            size_text(prepared.inputs.rows() * outline.row_bytes),
                            write_modes.at(static_cast<std::size_t>(job.output.mode))));
  add("ranks", fmt::format("{} ({})", ranks, kernel::simd_target()));
  add("memory", fmt::format("up to {} a rank, and a matrix of {} for each {}", size_text(outline.rank_bytes),
                            size_text(prepared.matrix->bytes()),
                            prepared.matrix->is_for_each_placement() ? "rank" : "NUMA domain"));
  lines.emplace_back("Nothing was written (--dry-run).");
  return join(lines, "\n");
}

}  // namespace ringfold::job
