// The charts that `ringfold plot` makes of a result, of a frame, or of a run's report.
#pragma once

#include <span>
#include <string_view>

#include "cli/plot/request.hpp"
#include "compute/geometry/geometry.hpp"
#include "io/results/result.hpp"

namespace ringfold::plot {

/// One output, and what of it is drawn.
struct View {
  const Request& request;
  results::Result result;
  std::vector<Index> rows{};  ///< At least one.
  std::string name{};         ///< Tells it from the others in one chart; empty where it is alone.

  /// The intensity, or the quantity that was asked for.
  const results::Column& column() const;
  const results::Column* errors() const;
  /// Whether column() has the pattern's bins.
  bool has_bins() const;
  std::string value_label() const;
  /// Which sectors are asked for; one, where the column has none.
  Range sectors() const;
  /// Which of a sector's values are asked for: bins in the radial range, or components of a quantity.
  Range values() const;
  /// The values that the column has in each sector.
  Index width() const;
  /// --against, or else the frames' numbers, at the chosen rows.
  results::Axis counter() const;
  /// ", sector 3 at 45°", or nothing.
  std::string sector_text() const;
  /// Gives a heat map the colours that suit the column.
  HeatMap coloured(HeatMap map) const;
};

/// A line for each of a few frames, or the mean of many; with errors where the result has them. A quantity
/// of a cake is drawn against the azimuth.
Chart pattern_chart(const View& view);
/// The same for all frames, in colours. Where there are more values than pixels, neighbours are averaged.
Chart waterfall_chart(const View& view, Notices& notices);
/// The mean over the frames of a two-dimensional result.
Chart cake_chart(const View& view);
/// A quantity, or the mean intensity in the radial range, at each point of the scan.
Chart map_chart(const View& view);
/// The same against a counter.
Chart trend_chart(const View& view, Notices& notices);
/// One fit over its data, with the residual below.
Chart fit_chart(const View& view, Notices& notices);

/// An image in square pixels. Those that are not zero in `mask`, which may be empty, are marked. With a
/// geometry it gets the beam's centre and lines of equal 2theta.
Chart frame_chart(const Image<double>& image, std::span<const std::uint8_t> mask,
                  const geometry::Geometry* geometry);

/// Each rank's seconds by phase, from the text of --report. `name` is the file's.
Chart rank_times_chart(std::string_view report, const std::string& name);

}  // namespace ringfold::plot
