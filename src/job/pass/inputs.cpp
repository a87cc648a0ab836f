#include "job/pass/inputs.hpp"

#include <bit>
#include <cmath>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/frames/chunk_files.hpp"
#include "job/pass/motion.hpp"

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

/// For a run that stops at a bad frame.
void warn_of_bad_monitor(const DetectorInput& detector, const Input& input, Notices& notices) {
  const auto bad = std::ranges::find_if_not(
      detector.monitor, [&](double value) { return is_usable_monitor(value, input.monitor_range); });
  if (bad == detector.monitor.end()) return;
  const Index frame = detector.selected()[bad - detector.monitor.begin()];
  for (const std::string& spec : input.monitors) {
    if (std::isnan(*bad) && detector.stack.count_values(spec) == frame) {
      throw Refused(
          "the monitor {} has no value for frame {}; choose other --frames, or pass --on-bad-frame skip",
          spec, frame);
    }
  }
  notices.push_back(
      fmt::format("the monitor is {} for frame {}: without --on-bad-frame skip, the run will stop there",
                  bad_monitor_text(*bad), frame));
}

/// One bad frame spoils its whole row, which is seldom what is wanted of a frame without beam.
void advise_on_bad_monitors_in_sums(const DetectorInput& detector, const Input& input, Notices& notices) {
  constexpr std::size_t most_slices = 10;
  std::vector<Range> good;
  Index bad = 0;
  for (Index place = 0; place < std::ssize(detector.monitor); ++place) {
    const Index frame = detector.selected()[place];
    if (!is_usable_monitor(detector.monitor[place], input.monitor_range)) {
      ++bad;
    } else if (!good.empty() && good.back().end == frame) {
      ++good.back().end;
    } else {
      good.push_back({frame, frame + 1});
    }
  }
  if (bad == 0 || good.empty()) return;
  std::string slices;
  for (const Range run : good)
    slices += fmt::format("{}{}:{}", slices.empty() ? " " : ",", run.begin, run.end);
  notices.push_back(
      fmt::format("the monitor rules out {}, and a row that adds such a frame is NaN; to add only the "
                  "others, choose them "
                  "with --frames{}",
                  counted(bad, "frame"), good.size() > most_slices ? "" : slices));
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

/// A series of 100,000 images is recorded as this many files by name, and one checksum of the rest.
constexpr Index named_files = 1000;

void identify_files(const Inputs& inputs, NamedTexts& identity) {
  Index count = 0;
  std::uint64_t rest = 0;
  io::ChunkFiles chunks;
  for (const DetectorInput& detector : inputs.detectors) {
    chunks.add(detector.stack.files());
    for (const io::SourceFile& file : detector.stack.files()) {
      if (++count <= named_files) {
        identity.emplace_back(fmt::format("file.{}", count),
                              fmt::format("{}|{}|{}", file.path, file.size, file.modified_ns));
        continue;
      }
      // No one reads these words, but stored checksums were made of them.
      const auto text =
          file.size < 0 ? file.path + ", absent"
                        : fmt::format("{}, {} bytes, modified at {}", file.path, file.size, file.modified_ns);
      rest = checksum(std::as_bytes(std::span(text)), rest);
    }
  }
  if (count > named_files) identity.emplace_back(fmt::format("files_after.{}", named_files), hash_text(rest));
  if (chunks.arrays > 0)
    identity.emplace_back("chunks",
                          fmt::format("{}|{}|{}", chunks.count, hash_text(chunks.hash), chunks.newest_ns));
}

}  // namespace

config::FrameSource DetectorInput::source() const {
  config::FrameSource source{stack.files().front().path, stack.info().shape, stack.info().type,
                             stack.info().metadata};
  source.metadata.motors.clear();
  source.metadata.scan_shape.clear();
  source.metadata.loose_shape.clear();
  source.metadata.zigzag = false;
  return source;
}

std::uint64_t DetectorInput::use_of(Index place) const {
  std::uint64_t hash = mix_hash(0, place);
  if (!placements.empty()) {
    for (const double number : placements[place].numbers())
      hash = mix_hash(hash, std::bit_cast<std::uint64_t>(number));
  }
  return monitor.empty() ? hash : mix_hash(hash, std::bit_cast<std::uint64_t>(monitor[place]));
}

RowOrder Inputs::order(std::span<const Range> rows, Index max_group) const {
  RowOrder order;
  for (const Range& range : rows) {
    for (Index row = range.begin; row < range.end; ++row)
      order.rows.push_back(first().selected()[row * frames_per_row]);
  }
  order.group_starts = first().stack.arrange(order.rows);
  for (Index item = 0, start = 0; item < std::ssize(order.rows); ++item) {
    order.rows[item] = first().selected().position_of(order.rows[item]) / frames_per_row;
    if (item - start >= max_group) order.group_starts[item] = true;
    if (order.group_starts[item]) start = item;
  }
  order.cut = cut();
  constexpr Index sampled_frames = 4096;
  for (const DetectorInput& detector : detectors) {
    std::vector<Index> frames = detector.selected().first(std::min(frames_per_row, sampled_frames)).list();
    const std::vector<bool> starts = detector.stack.arrange(frames);
    const Index groups = std::max<Index>(std::count(starts.begin(), starts.end(), true), 1);
    order.chunk_frames = std::max(order.chunk_frames, std::ssize(frames) / groups);
  }
  return order;
}

io::ReadOptions read_options(const Input& input) {
  io::ReadOptions options;
  options.route = input.route;
  options.memory_bytes = input.memory_bytes.value_or(options.memory_bytes);
  options.memory_is_chosen = input.memory_bytes.has_value();
  options.raw = input.raw;
  options.channel = input.channel;
  options.open_every_file = input.open_every_file;
  options.keep_order = input.keep_order;
  return options;
}

Inputs open_inputs(const Input& input, bool multi_geometry, bool skip_bad_frames, Notices& notices,
                   std::optional<Index> end) {
  if (input.paths.empty()) throw Refused("name an input file");
  Inputs inputs;
  for (std::size_t k = 0; k < (multi_geometry ? input.paths.size() : 1); ++k) {
    DetectorInput detector{io::open_stack(multi_geometry ? std::vector{input.paths[k]} : input.paths,
                                          read_options(input), input.frames, notices),
                           {}};
    if (end) detector.stack.end_before(*end);
    if (detector.selected().size() == 0)
      throw Refused("--frames selects none of the frames that have come; they are numbered from 0");
    if (!skip_bad_frames) refuse_gaps(detector.stack);
    inputs.detectors.push_back(std::move(detector));
  }
  expect_equal_lengths(inputs, input.paths);
  form_rows(inputs, input, notices);
  for (const DetectorInput& detector : inputs.detectors) {
    if (!skip_bad_frames) warn_of_bad_monitor(detector, input, notices);
    if (inputs.frames_per_row > 1) advise_on_bad_monitors_in_sums(detector, input, notices);
  }
  list_files(inputs, input);
  return inputs;
}

void list_files(Inputs& inputs, const Input& input) {
  for (const DetectorInput& detector : inputs.detectors) {
    for (const io::SourceFile& file : detector.stack.files()) inputs.files.push_back(file.path);
  }
  for (const std::string& path : input.paths) {
    if (path.starts_with('@')) inputs.files.push_back(path.substr(1));
  }
  const Motion& motion = input.motion;
  for (const std::string& spec :
       input.monitors + input.copies + input.grid + motion.positions + std::vector{motion.energy}) {
    if (!spec.empty()) inputs.files.push_back(spec.starts_with("::") ? inputs.files[0] + spec : spec);
  }
  if (!motion.goniometer.empty()) inputs.files.push_back(motion.goniometer);
}

void form_rows(Inputs& inputs, const Input& input, Notices& notices) {
  if (const auto& range = input.monitor_range;
      range && !(range->low <= range->high && range->high > 0 && range->low < HUGE_VAL)) {
    throw Refused("--monitor-range {:g}:{:g} holds no value above zero; give the least and then the greatest",
                  range->low, range->high);
  }
  inputs.monitor_range = input.monitor_range;
  for (DetectorInput& detector : inputs.detectors)
    detector.monitor = read_monitor(detector.stack, input.monitors, notices);
  read_motion(input.motion, inputs, notices);

  const Index frames = inputs.frames_per_detector();
  const Index count = input.sum_frames < 1 ? frames : input.sum_frames;
  if (frames % count != 0)
    notices.push_back(fmt::format("{} frames are no multiple of --sum-frames {}: the last row adds only {}",
                                  frames, count, frames % count));
  inputs.frames_per_row = std::min(count, frames);
}

NamedTexts identity_of(const Inputs& inputs, const Input& input) {
  NamedTexts identity;
  identify_files(inputs, identity);
  std::vector<std::string> datasets;
  for (const std::string& path : input.paths) {
    if (const auto mark = path.rfind("::"); mark != std::string::npos) datasets.push_back(path.substr(mark));
  }
  if (!datasets.empty()) identity.emplace_back("datasets", join(datasets, " "));
  if (input.keep_order) identity.emplace_back("keep_order", "true");
  if (!input.raw.empty()) identity.emplace_back("raw", input.raw);
  if (!input.channel.empty()) identity.emplace_back("channel", input.channel);
  for (std::size_t number = 0; number < inputs.detectors.size(); ++number) {
    const DetectorInput& detector = inputs.detectors[number];
    const auto whose = number == 0 ? "" : fmt::format(".{}", number + 1);
    for (const auto& run : detector.selected().runs())
      identity.emplace_back("frames" + whose, fmt::format("{}|{}|{}", run.count, run.first, run.step));
    for (const std::string& revision : detector.stack.info().metadata.revisions)
      identity.emplace_back("reading" + whose, revision);
    if (!detector.placements.empty())
      identity.emplace_back("placements" + whose, hash_text(hash_of(detector.placements)));
    if (!detector.monitor.empty())
      identity.emplace_back("monitor" + whose,
                            hash_text(checksum(std::as_bytes(std::span(detector.monitor)))));
  }
  if (const auto& range = input.monitor_range)
    identity.emplace_back("monitor_range", number_text(range->low) + ":" + number_text(range->high));
  if (inputs.frames_per_row > 1) identity.emplace_back("sum_frames", std::to_string(inputs.frames_per_row));
  return identity;
}

void with_notices(const Observer& observer, const std::function<void(Notices&)>& step) {
  Notices notices;
  const auto failure = attempt([&] { step(notices); });
  for (const std::string& notice : notices) observer.notice(notice);
  if (failure) failure->raise();
}

}  // namespace ringfold::job
