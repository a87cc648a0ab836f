// A job's frames, and how they make up the rows of its result. Lives on the root.
#pragma once

#include <algorithm>

#include "io/config/resolve.hpp"
#include "io/frames/stack.hpp"
#include "job/pass/pass.hpp"
#include "ringfold/job.hpp"

namespace ringfold::job {

/// One detector's frames.
struct DetectorInput {
  io::Stack stack;
  std::vector<double> monitor;                    ///< For each selected frame; empty without --monitor.
  std::vector<geometry::Placement> placements{};  ///< Likewise; empty where nothing moves.

  const io::Selection& selected() const { return stack.info().selected; }
  config::FrameSource source() const;
  /// A hash of all that decides, beside its pixels, what the selected frame at this place adds to its row.
  std::uint64_t use_of(Index place) const;
};

struct Inputs {
  std::vector<DetectorInput> detectors;       ///< Several with --multi-geometry, of equal length.
  Index frames_per_row = 1;                   ///< Of each detector.
  Index block_frames = kernel::batch_frames;  ///< See RowBlocks. The bits of a summed row depend on it.
  std::vector<std::string> files;             ///< All that are read, for results::Destination.
  std::optional<Calibration> arm;             ///< What a goniometer file says, but for the pose.
  std::vector<io::Series> motion_series;      ///< The positions and the energy, for each selected frame.
  std::optional<Interval> monitor_range;
  bool is_growing = false;  ///< These are only the first rows.

  const DetectorInput& first() const { return detectors.front(); }
  const io::StackInfo& info() const { return first().stack.info(); }
  Index frames_per_detector() const { return first().selected().size(); }
  Index rows() const { return ceil_div(frames_per_detector(), frames_per_row); }

  RowBlocks cut() const { return {frames_per_detector(), frames_per_row, block_frames}; }
  /// The rows' places among the selected frames. The last row may be short.
  Range places_of(Range rows) const {
    return {rows.begin * frames_per_row, std::min(rows.end * frames_per_row, frames_per_detector())};
  }
  Index frames_in(Range rows) const { return places_of(rows).size() * std::ssize(detectors); }

  /// The order that decodes each chunk once. Rows that share chunks form a group, of at most `max_group`.
  RowOrder order(std::span<const Range> rows, Index max_group = INT64_MAX) const;
};

io::ReadOptions read_options(const Input& input);

/// Throws Refused, also for frames that are known to be lost, unless they are to be skipped. `end` is for an
/// input that was followed: no frame from there on is used.
Inputs open_inputs(const Input& input, bool multi_geometry, bool skip_bad_frames, Notices& notices,
                   std::optional<Index> end = {});
/// Its steps after the stacks are open. The first may be repeated when they have grown.
void form_rows(Inputs& inputs, const Input& input, Notices& notices);
void list_files(Inputs& inputs, const Input& input);

/// Which frames of which files go into which row, and with what weight.
NamedTexts identity_of(const Inputs& inputs, const Input& input);

/// Runs a step of the set-up, and passes its notices on even if it fails, since they often explain why.
void with_notices(const Observer& observer, const std::function<void(Notices&)>& step);

}  // namespace ringfold::job
