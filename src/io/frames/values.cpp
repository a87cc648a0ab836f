// A value for each frame of a stack.
#include "io/formats/values.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/state.hpp"

namespace ringfold::io {
namespace {

/// The values that one file gives to some frames of the inputs, laid end to end.
struct Share {
  Address address;
  std::optional<std::string> dataset;  ///< Of the frames, where the file is one of the inputs.
  Range frames;
  Index skipped = 0;
};

std::vector<Share> shares_of(const Stack::State& state, const std::string& spec) {
  if (!spec.starts_with("::")) return {{parse_address(spec), std::nullopt, {0, state.info.frames}}};
  if (spec == "::") throw Refused("'::' names no values; write ::NAME or FILE::NAME");
  std::vector<Share> shares;
  for (const Stack::State::Input& input : state.inputs) {
    const std::vector<std::string> paths =
        input.series.empty() ? std::vector{input.address.path} : input.series;
    for (const std::string& path : paths) {
      const Index first = shares.empty() ? 0 : shares.back().frames.end;
      shares.push_back({{path, spec.substr(2)},
                        input.address.dataset,
                        {first, first + input.frames / std::ssize(paths)},
                        input.skipped_frames});
    }
  }
  return shares;
}

/// A motor that the input gives for each step along an axis of its scan.
std::optional<Series> along_scan_axis(const StackInfo& info, const std::string& spec) {
  for (const Series& motor : info.metadata.motors) {
    if (motor.axis < 0 || spec != "::" + motor.name) continue;
    Series series{motor.name, motor.units, std::vector<double>(info.frames)};
    for (Index frame = 0; frame < info.frames; ++frame)
      series.values[frame] = info.metadata.value_at(motor, frame);
    return series;
  }
  return std::nullopt;
}

/// Makes the values as many as the share's frames. NaN stands for those that are lacking.
void fit_values(StoredValues& stored, const Share& share, const Selection& selected, Notices& notices) {
  std::vector<double>& values = stored.series.values;
  const Index frames = share.frames.size();
  const auto counts = [&] {
    const std::string scan = share.dataset.value_or("");
    return fmt::format("{} has {} for {}{}", share.address.text(), counted(std::ssize(values), "value"),
                       counted(frames, "frame"), scan.empty() ? "" : " of " + scan);
  };
  if (values.size() == 1) {
    if (!stored.stands_still && frames > 1) notices.push_back(counts() + "; it is used for all");
    return values.resize(frames, double{values[0]});
  }
  if (!stored.shape.empty() && stored.shape[0] == frames && std::ssize(values) > frames) {
    throw Refused("{} is {}, so it has several values for each frame; name an array that has one",
                  share.address.text(), extents_text(stored.shape));
  }
  values.erase(values.begin(), values.begin() + std::min(share.skipped, std::ssize(values)));
  if (std::ssize(values) > frames) notices.push_back(counts() + "; the first are used");
  if (std::ssize(values) < frames &&
      selected.has_any({share.frames.begin + std::ssize(values), share.frames.end})) {
    if (std::ssize(values) < frames - 1 || values.empty())
      throw Refused("{}; give one for each, or choose fewer frames with --frames", counts());
    notices.push_back(counts() + "; the last frame gets NaN");
  }
  values.resize(frames, NAN);
}

}  // namespace

Series Stack::read_values(const std::string& spec, Notices& notices) const {
  const StackInfo& stack = state_->info;
  if (const auto known = state_->values_so_far.find(spec); known != state_->values_so_far.end()) {
    Series series = known->second;
    series.values.resize(stack.frames, NAN);
    return series;
  }
  if (auto series = along_scan_axis(stack, spec)) return std::move(*series);
  const bool is_reordered = spec.starts_with("::") && !state_->order.empty();
  const Selection selected = is_reordered ? Selection({}, stack.frames) : stack.selected;
  const bool is_image_series = spec.starts_with("::") && state_->inputs.front().address.dataset.empty();
  Series joined{"", "", std::vector<double>(stack.frames, NAN)};
  constexpr std::size_t most_lost_at_start = 100;
  Notices said;
  std::optional<Failure> first_failure;
  for (const Share& share : shares_of(*state_, spec)) {
    if (!selected.has_any(share.frames)) continue;
    StoredValues stored;
    // One image that is lost or damaged must not cost the whole series.
    if (const auto failure =
            attempt([&] { stored = read_stored_values(share.address, share.dataset, said); })) {
      if (!first_failure) first_failure = failure;
      if (!is_image_series || (joined.name.empty() && said.size() >= most_lost_at_start))
        first_failure->raise();
      said.push_back(failure->message + "; NaN stands there");
      continue;
    }
    fit_values(stored, share, selected, said);
    std::ranges::copy(stored.series.values, joined.values.begin() + share.frames.begin);
    if (!joined.name.empty() && joined.units != stored.series.units) {
      said.push_back(
          fmt::format("{} has the units {}, and the values before it have {}; nothing is converted",
                      share.address.text(), in_quotes(stored.series.units), in_quotes(joined.units)));
    }
    joined.name = stored.series.name;
    joined.units = stored.series.units;
  }
  if (first_failure && joined.name.empty()) first_failure->raise();
  constexpr std::size_t most_notices = 3;
  if (said.size() > most_notices + 1) {
    said[most_notices] = fmt::format("and {} more notices about {}", said.size() - most_notices, spec);
    said.resize(most_notices + 1);
  }
  notices.insert(notices.end(), said.begin(), said.end());
  const std::vector<double> end_to_end = is_reordered ? joined.values : std::vector<double>{};
  for (std::size_t i = 0; i < end_to_end.size(); ++i) joined.values[i] = end_to_end[state_->order[i]];
  return joined;
}

Index Stack::count_values(const std::string& spec) const {
  if (along_scan_axis(state_->info, spec)) return state_->info.frames;
  std::vector<bool> has_value(state_->info.frames);
  attempt([&] {
    for (const Share& share : shares_of(*state_, spec)) {
      Notices unheard;
      const StoredValues stored = read_stored_values(share.address, share.dataset, unheard);
      const Index stored_count = std::ssize(stored.series.values);
      const Index count = stored_count == 1 ? share.frames.size() : stored_count - share.skipped;
      std::fill_n(has_value.begin() + share.frames.begin, std::clamp<Index>(count, 0, share.frames.size()),
                  true);
    }
  });
  const bool is_reordered = spec.starts_with("::") && !state_->order.empty();
  Index count = 0;
  while (count < state_->info.frames && has_value[is_reordered ? state_->order[count] : count]) ++count;
  return count;
}

}  // namespace ringfold::io
