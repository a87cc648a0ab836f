#include "job/integrate/inputs.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::job {
namespace {

void refuse_gaps(const io::Stack& stack) {
  const auto gaps = stack.gaps();
  if (gaps.empty()) return;
  const Range lost = gaps.front().frames;
  const auto frames = lost.size() == 1 ? fmt::format("frame {} is", lost.begin)
                                       : fmt::format("frames {} to {} are", lost.begin, lost.end - 1);
  throw Refused("{}; {} lost{}. Restore the data, choose other --frames, or pass --on-bad-frame skip",
                gaps.front().cause, frames,
                gaps.size() > 1 ? fmt::format(", and {} more runs of frames", gaps.size() - 1) : "");
}

std::vector<double> read_monitor(const io::Stack& stack, const std::vector<std::string>& specs,
                                 Notices& notices) {
  const io::Selection& selected = stack.info().selected;
  std::vector<double> product(specs.empty() ? 0 : selected.size(), 1.0);
  for (const std::string& spec : specs) {
    const io::Series series = stack.read_values(spec, notices);
    for (Index place = 0; place < selected.size(); ++place)
      product[place] *= series.values.at(selected[place]);
  }
  return product;
}

void warn_of_bad_monitor(const DetectorInput& input, Notices& notices) {
  const auto bad = std::find_if_not(input.monitor.begin(), input.monitor.end(), is_usable_monitor);
  if (bad == input.monitor.end()) return;
  notices.push_back(
      fmt::format("the monitor is {:g} for frame {}: without --on-bad-frame skip, the run will stop there",
                  *bad, input.selected()[bad - input.monitor.begin()]));
}

void expect_equal_lengths(const Inputs& inputs, const std::vector<std::string>& names) {
  for (std::size_t detector = 1; detector < inputs.detectors.size(); ++detector) {
    const Index count = inputs.detectors[detector].selected().size();
    if (count == inputs.frames_per_detector()) continue;
    throw Refused(
        "{} gives {} frames but {} gives {}; --multi-geometry adds the inputs frame by frame, so choose "
        "equally many with --frames",
        names[detector], count, names[0], inputs.frames_per_detector());
  }
}

Index frames_per_row(const Arguments& arguments, Index frames, Notices& notices) {
  const auto text = arguments.last("sum-frames");
  if (!text) return 1;
  const Index count = parse_integer(*text, "--sum-frames");
  if (count < 1) throw Refused("--sum-frames is {}; give 1 or more", count);
  if (frames % count != 0) {
    notices.push_back(fmt::format("{} frames are no multiple of --sum-frames {}: the last row adds only {}",
                                  frames, count, frames % count));
  }
  return std::min(count, frames);
}

}  // namespace

bool is_usable_monitor(double value) { return std::isfinite(value) && value != 0; }

Inputs open_inputs(const Arguments& arguments, bool skip_bad_frames, Notices& notices) {
  if (arguments.positional.empty()) throw Refused("name an input file");
  std::vector<std::vector<std::string>> stacks;
  if (arguments.has("multi-geometry")) {
    for (const std::string& input : arguments.positional) stacks.push_back({input});
  } else {
    stacks.push_back(arguments.positional);
  }

  Inputs inputs;
  for (const auto& names : stacks) {
    DetectorInput input{
        io::open_stack(names, io::read_options(arguments),
                       io::parse_slices(arguments.last("frames").value_or(":"), "--frames"), notices),
        {}};
    if (!skip_bad_frames) refuse_gaps(input.stack);
    input.monitor = read_monitor(input.stack, arguments.all("monitor"), notices);
    if (!skip_bad_frames) warn_of_bad_monitor(input, notices);
    inputs.detectors.push_back(std::move(input));
  }
  expect_equal_lengths(inputs, arguments.positional);
  inputs.frames_per_row = frames_per_row(arguments, inputs.frames_per_detector(), notices);
  return inputs;
}

}  // namespace ringfold::job
