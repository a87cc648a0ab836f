#include "io/frames/growing/growing_values.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "io/formats/inputs.hpp"
#include "io/formats/values.hpp"
#include "io/frames/growing/whole_frames.hpp"

namespace ringfold::io {
namespace {

/// When the frames are all there, a closed file of values that stays as it is for so long is final.
constexpr double last_value_seconds = 3;

}  // namespace

void GrowingValues::poll(std::span<const InputShare> inputs, bool frames_are_final, bool is_last_look) {
  if (!wanted_.spec.starts_with("::"))
    return take({parse_address(wanted_.spec), {0, inputs.back().frames.end}}, frames_are_final, is_last_look);
  for (;; ++input_) {
    const bool is_last = input_ + 1 == inputs.size();
    take(inputs[input_], frames_are_final || !is_last, is_last_look);
    if (is_last || count() < inputs[input_].frames.end) return;
  }
}

void GrowingValues::take(const InputShare& share, bool frames_are_final, bool is_last_look) {
  const bool is_own = wanted_.spec.starts_with("::");
  const Address address = is_own ? Address{share.address.path, wanted_.spec.substr(2)} : share.address;
  if (!file_ || file_->path() != address.path) {
    file_.emplace(address.path);
    is_stale_ = true;
    has_ended_ = false;
  }
  const bool has_changed = file_->poll();
  const bool is_lacking = count() < share.frames.end;
  // The end time is written last, so it is looked for first.
  const bool ends_now = (has_changed || frames_asked_ == 0) && !has_ended_ && has_end_time(share.address);
  has_ended_ |= ends_now;
  is_stale_ |= has_changed || std::exchange(frames_asked_, share.frames.end) != share.frames.end;
  if (!ends_now && !(is_lacking && (is_stale_ || is_last_look || ration_.is_due()))) return;
  is_stale_ = false;

  const FileSigns signs = signs_of_file(address.path);
  StoredValues stored;
  std::optional<Failure> failure;
  ration_.spend([&] {
    failure = attempt([&] {
      if (is_being_copied(*file_, signs)) throw Refused("{} is only partly copied", address.path);
      Notices said_at_the_end;
      stored = read_stored_values(address, is_own ? std::optional(share.address.dataset) : std::nullopt,
                                  said_at_the_end);
    });
  });
  obstacle_ = failure ? failure->message : fmt::format("{} has no value for the next frame", address.text());
  has_ended_ &= !failure;
  if (failure) return;

  std::vector<double>& values = stored.series.values;
  const bool is_final = has_ended_ || is_last_look ||
                        (frames_are_final && !signs.is_open && file_->quiet_seconds() > last_value_seconds);
  if (values.size() == 1 && stored.stands_still) {
    values.resize(share.skipped + share.frames.size(), double{values[0]});
  } else if (has_ended_ && !is_own && !values.empty()) {
    final_count_ = std::ssize(values);
  }
  if (!is_final && stored.last_may_change && !values.empty()) values.pop_back();
  const bool may_be_unwritten = !is_final && signs.is_hdf5 && wanted_.need == WantedValues::Need::above_zero;
  while (may_be_unwritten && !values.empty() && (values.back() == 0 || std::isnan(values.back())))
    values.pop_back();

  series_.name = stored.series.name;
  series_.units = stored.series.units;
  const Index offset = share.skipped - share.frames.begin;
  while (count() < share.frames.end && count() + offset < std::ssize(values))
    series_.values.push_back(values[count() + offset]);
  if (count() >= share.frames.end) obstacle_.clear();
}

}  // namespace ringfold::io
