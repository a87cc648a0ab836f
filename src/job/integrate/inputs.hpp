// A job's frames, and how they make up the rows of its result. Lives on the root.
#pragma once

#include <algorithm>
#include <vector>

#include "io/frames/stack.hpp"

namespace ringfold::job {

/// One detector's frames.
struct DetectorInput {
  io::Stack stack;
  std::vector<double> monitor;  ///< For each selected frame; empty without --monitor.

  const io::Selection& selected() const { return stack.info().selected; }
};

struct Inputs {
  std::vector<DetectorInput> detectors;  ///< Several with --multi-geometry, of equal length.
  Index frames_per_row = 1;              ///< Of each detector.

  const DetectorInput& first() const { return detectors.front(); }
  Index frames_per_detector() const { return first().selected().size(); }
  Index rows() const { return ceil_div(frames_per_detector(), frames_per_row); }

  /// The rows' places among the selected frames. The last row may be short.
  Range places_of(Range rows) const {
    return {rows.begin * frames_per_row, std::min(rows.end * frames_per_row, frames_per_detector())};
  }
  Index frames_in(Range rows) const { return places_of(rows).size() * std::ssize(detectors); }
};

bool is_usable_monitor(double value);

/// Throws Refused, also for frames that are known to be lost, unless they are to be skipped.
Inputs open_inputs(const Arguments& arguments, bool skip_bad_frames, Notices& notices);

}  // namespace ringfold::job
