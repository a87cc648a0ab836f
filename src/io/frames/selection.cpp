#include "io/frames/selection.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::io {
namespace {

Selection::Run run_of(const Slice& slice, Index frames) {
  const std::string text = slices_text({&slice, 1});
  const Index step = std::clamp(slice.step, -frames - 1, frames + 1);
  if (step == 0) throw Refused("--frames {} has a step of 0; leave the step out, or make it 1 or more", text);
  const Index lowest = step > 0 ? 0 : -1;
  const Index highest = lowest + frames;
  const auto bound = [&](std::optional<Index> value, Index absent) {
    return value ? std::clamp(*value < 0 ? *value + frames : *value, lowest, highest) : absent;
  };
  const Index first = bound(slice.start, step > 0 ? lowest : highest);
  const Index stop = bound(slice.stop, step > 0 ? highest : lowest);
  const Index count = ceil_div(std::max<Index>(step > 0 ? stop - first : first - stop, 0), std::abs(step));
  if (count == 0)
    throw Refused("--frames {} selects none of the {} frames; they are numbered from 0", text, frames);
  return {first, step, count};
}

}  // namespace

std::vector<Slice> parse_slices(const std::string& text, const std::string& what) {
  std::vector<Slice> slices;
  for (const std::string& piece : split(text, ',')) {
    std::vector<std::optional<Index>> numbers;
    for (const std::string& word : split(piece, ':')) {
      numbers.push_back(to_integer(word));
      if (numbers.size() <= 3 && (numbers.back() || trim(word).empty()) && !trim(piece).empty()) continue;
      throw Refused(
          "{} {} is not a slice; write START:STOP:STEP with whole numbers, such as 0:100, ::10 or 0:7,9:20",
          what, in_quotes(text));
    }
    const bool has_successor = numbers.size() == 1 && numbers[0] != -1 && numbers[0] < INT64_MAX;
    if (has_successor) numbers.emplace_back(numbers[0].value_or(0) + 1);
    numbers.resize(3);
    slices.push_back({numbers[0], numbers[1], numbers[2].value_or(1)});
  }
  limits::check(std::ssize(slices), 1000, what + ": the slices");
  return slices;
}

std::string slices_text(std::span<const Slice> slices) {
  const auto end = [](std::optional<Index> value) { return value ? std::to_string(*value) : ""; };
  std::vector<std::string> pieces;
  for (const Slice& slice : slices) {
    const std::string step = slice.step == 1 ? "" : fmt::format(":{}", slice.step);
    pieces.push_back(fmt::format("{}:{}{}", end(slice.start), end(slice.stop), step));
  }
  return join(pieces, ",");
}

Index parse_frames_per_row(const std::string& text, const std::string& what) {
  if (lower_case(trim(text)) == "all") return 0;
  const Index count = parse_integer(text, what);
  if (count < 1) throw Refused("{} is {}; give 1 or more, or all", what, count);
  return count;
}

Selection::Selection(std::span<const Slice> slices, Index frames) {
  if (slices.empty()) runs_.push_back({0, 1, frames});
  for (const Slice& slice : slices) runs_.push_back(run_of(slice, frames));
  for (const Run& run : runs_) size_ += run.count;
  if (runs_.size() == 1) return;
  std::vector<bool> taken(frames);
  for (const Run& run : runs_) {
    for (Index i = 0, frame = run.first; i < run.count; ++i, frame += run.step) {
      if (taken[frame])
        throw Refused("--frames {} selects frame {} twice; give slices that do not overlap",
                      slices_text(slices), frame);
      taken[frame] = true;
    }
  }
}

Index Selection::operator[](Index position) const {
  auto run = runs_.begin();
  for (; position >= run->count && run + 1 != runs_.end(); ++run) position -= run->count;
  return run->first + position * run->step;
}

Index Selection::position_of(Index frame) const {
  Index before = 0;
  for (const Run& run : runs_) {
    const Index index = (frame - run.first) / run.step;
    if (index >= 0 && index < run.count && run.first + index * run.step == frame) return before + index;
    before += run.count;
  }
  return before;
}

bool Selection::has_any(Range frames) const {
  return std::any_of(runs_.begin(), runs_.end(), [frames](const Run& run) {
    const Index step = std::abs(run.step);
    const Index lowest = std::min(run.first, run.first + (run.count - 1) * run.step);
    const Index next = ceil_div(std::max<Index>(frames.begin - lowest, 0), step);
    return next < run.count && lowest + next * step < frames.end;
  });
}

bool Selection::is_all_of(Index frames) const {
  return size_ == frames && runs_.size() == 1 && runs_[0].first == 0;
}

Selection Selection::first(Index count) const {
  Selection head;
  for (auto run = runs_.begin(); run != runs_.end() && head.size_ < count; ++run) {
    head.runs_.push_back({run->first, run->step, std::min(run->count, count - head.size_)});
    head.size_ += head.runs_.back().count;
  }
  return head;
}

std::vector<Index> Selection::list() const {
  std::vector<Index> frames;
  frames.reserve(size_);
  for (const Run& run : runs_) {
    for (Index i = 0; i < run.count; ++i) frames.push_back(run.first + i * run.step);
  }
  return frames;
}

}  // namespace ringfold::io
