#include "io/frames/stack.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/file.hpp"
#include "base/wire.hpp"
#include "io/chunks/pixels.hpp"
#include "io/chunks/visit.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/state.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::io {
namespace {

Reader::Opener opener_for(ReadOptions options) {
  options.frames_only = true;
  return [options](const Address& address) {
    if (!file_exists(address.path)) throw MissingData("{} does not exist", address.path);
    const auto held = h5::lock();
    Notices said_by_rank_0;
    return open_input(address, options, said_by_rank_0);
  };
}

}  // namespace

void add_gap(std::vector<Gap>& gaps, Range frames, const std::string& cause) {
  if (!gaps.empty() && gaps.back().frames.end == frames.begin && gaps.back().cause == cause) {
    gaps.back().frames.end = frames.end;
  } else {
    gaps.push_back({frames, cause});
  }
}

Stack::Stack(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stack::Stack(Stack&&) noexcept = default;
Stack& Stack::operator=(Stack&&) noexcept = default;
Stack::~Stack() = default;

const StackInfo& Stack::info() const { return state_->info; }
const std::vector<SourceFile>& Stack::files() const { return state_->files; }
std::vector<bool> Stack::arrange(std::span<Index> frames) const { return state_->catalogue.arrange(frames); }
Bytes Stack::describe(std::span<const Index> frames) {
  const auto held = h5::lock();
  return to_wire(state_->catalogue.describe(frames));
}

void Stack::end_before(Index frames) {
  Selection& selected = state_->info.selected;
  Index count = selected.size();
  while (count > 0 && selected[count - 1] >= frames) --count;
  selected = selected.first(count);
  for (SourceFile& file : state_->files) file.may_grow = true;
}

Origin Stack::origin(Index frame) const {
  const Index number = state_->catalogue.segment_of(frame);
  const Segment& segment = state_->catalogue.segments()[number];
  const Index file = state_->segment_files[number];
  const Index index = frame - state_->catalogue.frames_of(number).begin;
  if (!segment.unopened.empty()) {
    const Index per_file = segment.frames / std::ssize(segment.unopened);
    return {file + index / per_file, index % per_file};
  }
  if (segment.pieces.empty()) return {file, -1};
  const Piece& piece = segment.pieces.front();
  return {file, piece.first + index * piece.step};
}

std::string Stack::name_frame(Index frame) const {
  const Origin from = origin(frame);
  const std::string& path = state_->files[from.file].path;
  const std::string nearby = std::filesystem::path(path).lexically_proximate(std::filesystem::current_path());
  const auto& pieces = state_->catalogue.segments()[state_->catalogue.segment_of(frame)].pieces;
  const std::string dataset = pieces.empty() ? "" : pieces[0].array->layout().address.dataset;
  return fmt::format(
      "{}{}, frame {}{}", dataset.empty() ? "" : dataset + " in ", nearby.starts_with("..") ? path : nearby,
      frame, from.index == frame || from.index < 0 ? "" : fmt::format(" ({} in that file)", from.index));
}

std::vector<Gap> Stack::gaps() const {
  Catalogue& catalogue = state_->catalogue;
  std::vector<Gap> gaps;
  for (Index number = 0; number < std::ssize(catalogue.segments()); ++number) {
    const Segment& segment = catalogue.segments()[number];
    const Range frames = catalogue.frames_of(number);
    if (!segment.missing.empty()) add_gap(gaps, frames, segment.missing);
    for (Index i = 0; i < std::ssize(segment.unopened); ++i) {
      const Index per_file = segment.frames / std::ssize(segment.unopened);
      if (state_->files[state_->segment_files[number] + i].size > 0) continue;
      add_gap(gaps, {frames.begin + i * per_file, frames.begin + (i + 1) * per_file},
              segment.unopened[i] + " is missing or empty");
    }
    if (std::none_of(segment.pieces.begin(), segment.pieces.end(),
                     [](const Piece& piece) { return piece.array->is_damaged(); }))
      continue;
    for (Index frame = frames.begin; frame < frames.end; ++frame) {
      const std::string error = catalogue.describe({&frame, 1}).groups.front().error;
      if (!error.empty()) add_gap(gaps, {frame, frame + 1}, error);
    }
  }
  std::erase_if(gaps, [this](const Gap& gap) { return !state_->info.selected.has_any(gap.frames); });
  return gaps;
}

Reader make_reader(const ReadOptions& options) { return {options, opener_for(options)}; }

MeanImage read_mean_image(const std::string& spec, Notices& notices,
                          const std::function<void(const Metadata&, ByteView, PixelType)>& look) {
  ReadOptions options;
  options.frames_only = true;
  MeanImage mean;
  if (spec.starts_with('@')) mean.files.push_back(parse_address(spec).path.substr(1));
  for (const Address& address : expand_input(spec, options, notices)) {
    const Contents contents = open_input(address, options, notices);
    if (mean.frames > 0 && contents.shape != mean.image.shape) {
      throw Refused("{} is {}, but the images before it are {}; name images of one shape", address.text(),
                    contents.shape.text(), mean.image.shape.text());
    }
    mean.image.shape = contents.shape;
    mean.files = std::move(mean.files) + contents.other_files + std::vector{address.path};
    for (const Segment& segment : contents.segments) {
      for (const Piece& piece : segment.pieces) mean.files.push_back(piece.array->layout().address.path);
    }
    std::vector<double> frame;
    visit_pixels(contents, address.text(), [&](ByteView pixels, PixelType type) {
      if (look) look(contents.metadata, pixels, type);
      frame.resize(contents.shape.pixels());
      convert_pixels(pixels.data(), type, std::as_writable_bytes(std::span(frame)).data(), PixelType::f64,
                     std::ssize(frame));
      std::vector<double>& sum = mean.image.values;
      if (mean.frames++ == 0) return sum.swap(frame);
      std::transform(sum.begin(), sum.end(), frame.begin(), sum.begin(), std::plus<>());
    });
  }
  if (mean.frames == 0) throw Refused("{} holds no image; check the file", spec);
  if (mean.frames > 1) {
    for (double& value : mean.image.values) value /= static_cast<double>(mean.frames);
    notices.push_back(fmt::format("{} holds {} frames; their mean is used", spec, mean.frames));
  }
  return mean;
}

}  // namespace ringfold::io
