// The charts that `ringfold plot` makes of a result, or of a run's report.
#pragma once

#include "cli/plot/chart.hpp"
#include "io/results/result.hpp"

namespace ringfold::plot {

/// Part of the radial axis, in its unit, both ends included.
struct Window {
  double low = 0;
  double high = 0;
};

struct View {
  const results::Result& result;
  std::span<const Index> rows;  ///< Evenly spaced, and at least one.
  std::optional<Window> window;
};

/// A line for each of a few frames, or the mean of many; with error bars where the result has errors.
Chart pattern_chart(const View& view);
/// Frames against the radial axis. Where there are more of either than pixels, neighbours are averaged.
Chart waterfall_chart(const View& view);
/// The mean over the frames of a two-dimensional result.
Chart cake_chart(const View& view);
/// The mean intensity in the window, at each point of the scan.
Chart map_chart(const View& view);

/// Each rank's seconds by phase, from the text of --report. `name` is the file's.
Chart rank_times_chart(std::string_view report, const std::string& name);

}  // namespace ringfold::plot
