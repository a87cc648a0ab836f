#include "cli/plot/views.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::plot {
namespace {

constexpr const char* intensity_label = "intensity (arbitrary units)";

/// Means of the numbers that fall in each cell; NaN, which marks a bad frame, is left out.
class Means {
 public:
  explicit Means(Index cells) : sums_(cells), counts_(cells) {}
  void add(Index cell, double value) {
    const bool is_number = std::isfinite(value);
    sums_[cell] += is_number ? value : 0;
    counts_[cell] += is_number ? 1 : 0;
  }
  double count(Index cell) const { return counts_[cell]; }
  double operator[](Index cell) const { return counts_[cell] > 0 ? sums_[cell] / counts_[cell] : NAN; }

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

/// Averages a grid of any size down to one that can be drawn.
class Canvas {
 public:
  explicit Canvas(FrameShape source)
      : source_(source),
        shape_{std::min(source.rows, finest_heat_map.rows),
               std::min(source.columns, finest_heat_map.columns)},
        means_(shape_.pixels()) {
    for (Index column = 0; column < source.columns; ++column)
      columns_.push_back(column * shape_.columns / source.columns);
  }
  void add(Index row, Index first_column, std::span<const double> values) {
    const Index first_cell = row * shape_.rows / source_.rows * shape_.columns;
    for (Index index = 0; index < std::ssize(values); ++index)
      means_.add(first_cell + columns_[first_column + index], values[index]);
  }
  Image<float> image() const {
    Image<float> image{shape_, {}};
    for (Index cell = 0; cell < shape_.pixels(); ++cell)
      image.values.push_back(static_cast<float>(means_[cell]));
    return image;
  }

 private:
  FrameShape source_;
  FrameShape shape_;
  Means means_;
  std::vector<Index> columns_;
};

/// Of `count` even cells whose first and last centres are given.
Side outer_edges(double first, double last, Index count) {
  const double half = first == last ? 0.5 : (last - first) / static_cast<double>(count - 1) / 2;
  return {first - half, last + half};
}

Side outer_edges(std::span<const double> centres) {
  return outer_edges(centres.front(), centres.back(), std::ssize(centres));
}

Side numbered_side(Index first, Index last, Index count) {
  Side side = outer_edges(static_cast<double>(first), static_cast<double>(last), count);
  side.counts = true;
  return side;
}

HeatMap heat_map(const Canvas& canvas, Side x, Side y) { return {canvas.image(), x, y, intensity_label}; }

const results::Axis& radial_axis(const View& view) { return view.result.pattern().axes.back(); }
const results::Column& intensity(const View& view) { return view.result.columns()[0]; }

Range bins_in_window(const View& view) {
  const std::vector<double>& centres = radial_axis(view).centres;
  if (!view.window) return {0, std::ssize(centres)};
  const Window window = *view.window;
  auto is_inside = [&](double centre) { return centre >= window.low && centre <= window.high; };
  const auto first = std::find_if(centres.begin(), centres.end(), is_inside);
  if (first == centres.end()) {
    throw Refused("{} has no bin between {:g} and {:g}: {} runs from {:g} to {:g}", view.result.path(),
                  window.low, window.high, results::axis_label(radial_axis(view)), centres.front(),
                  centres.back());
  }
  return {first - centres.begin(), std::find_if_not(first, centres.end(), is_inside) - centres.begin()};
}

std::span<const double> within(std::span<const double> values, Range bins) {
  return values.subspan(bins.begin, bins.size());
}

void expect_dimensions(const View& view, std::size_t dimensions, const char* kind) {
  if (view.result.pattern().axes.size() == dimensions) return;
  throw Refused(
      "cannot draw a {} of {}, whose frames are {}", kind, view.result.title(),
      dimensions == 1 ? "two-dimensional; use --kind cake" : "one-dimensional; integrate with --npt-azim");
}

std::string frames_text(std::span<const Index> rows) {
  return rows.size() == 1 ? fmt::format("frame {}", rows[0]) : fmt::format("mean of {} frames", rows.size());
}

Line mean_line(const View& view, std::span<const Index> rows) {
  const Range bins = bins_in_window(view);
  auto means_of = [&](const results::Column& column, bool squared) {
    Means means(bins.size());
    view.result.for_each_row(column, rows, [&](Index, std::span<const double> row) {
      const std::span<const double> values = within(row, bins);
      for (Index bin = 0; bin < bins.size(); ++bin)
        means.add(bin, squared ? values[bin] * values[bin] : values[bin]);
    });
    return means;
  };
  const std::span<const double> centres = within(radial_axis(view).centres, bins);
  Line line{frames_text(rows), {centres.begin(), centres.end()}, {}};
  const Means means = means_of(intensity(view), false);
  for (Index bin = 0; bin < bins.size(); ++bin) line.y.push_back(means[bin]);
  if (const results::Column* errors = view.result.find("I_errors")) {
    const Means variances = means_of(*errors, true);
    for (Index bin = 0; bin < bins.size(); ++bin)
      line.errors.push_back(std::sqrt(variances[bin] / variances.count(bin)));
  }
  return line;
}

/// Over the window, and for a cake over all azimuths whose bins hold pixels.
double window_mean(const View& view, std::span<const double> row, Range bins) {
  const results::Pattern& pattern = view.result.pattern();
  const Index width = std::ssize(radial_axis(view).centres);
  const bool skips_empty = pattern.axes.size() > 1 || pattern.empty != 0;
  double sum = 0;
  Index count = 0;
  for (Index first = 0; first < std::ssize(row); first += width) {
    for (const double value : within(row.subspan(first), bins)) {
      if (!std::isfinite(value) || (skips_empty && value == static_cast<float>(pattern.empty))) continue;
      sum += value;
      ++count;
    }
  }
  return count > 0 ? sum / static_cast<double>(count) : NAN;
}

struct ScanAxis {
  std::string label;
  Side edges;
};

/// A motor's positions where it moved in even steps, or else the numbers of the points.
ScanAxis scan_axis(const results::Axis& motor, Index count, const char* fallback) {
  if (results::even_step(motor)) return {results::axis_label(motor), outer_edges(motor.centres)};
  return {fallback, numbered_side(0, count - 1, count)};
}

}  // namespace

Chart pattern_chart(const View& view) {
  constexpr std::size_t most_lines = 7;
  expect_dimensions(view, 1, "pattern");
  Lines lines;
  const std::size_t rows_a_line = view.rows.size() > most_lines ? view.rows.size() : 1;
  for (std::size_t first = 0; first < view.rows.size(); first += rows_a_line)
    lines.lines.push_back(mean_line(view, view.rows.subspan(first, rows_a_line)));
  return {view.result.title(), results::axis_label(radial_axis(view)), intensity_label, std::move(lines)};
}

Chart waterfall_chart(const View& view) {
  expect_dimensions(view, 1, "waterfall");
  const Range bins = bins_in_window(view);
  Canvas canvas({std::ssize(view.rows), bins.size()});
  view.result.for_each_row(intensity(view), view.rows, [&](Index position, std::span<const double> row) {
    canvas.add(position, 0, within(row, bins));
  });
  return {view.result.title(), results::axis_label(radial_axis(view)), "frame",
          heat_map(canvas, outer_edges(within(radial_axis(view).centres, bins)),
                   numbered_side(view.rows.front(), view.rows.back(), std::ssize(view.rows)))};
}

Chart cake_chart(const View& view) {
  expect_dimensions(view, 2, "cake");
  const results::Axis& azimuth = view.result.pattern().axes[0];
  const Index width = std::ssize(radial_axis(view).centres);
  const Range bins = bins_in_window(view);
  Canvas canvas({std::ssize(azimuth.centres), bins.size()});
  view.result.for_each_row(intensity(view), view.rows, [&](Index, std::span<const double> cake) {
    for (Index row = 0; row < std::ssize(azimuth.centres); ++row)
      canvas.add(row, 0, within(cake.subspan(row * width), bins));
  });
  return {
      fmt::format("{}, {}", view.result.title(), frames_text(view.rows)),
      results::axis_label(radial_axis(view)), results::axis_label(azimuth),
      heat_map(canvas, outer_edges(within(radial_axis(view).centres, bins)), outer_edges(azimuth.centres))};
}

Chart map_chart(const View& view) {
  const results::Scan& scan = view.result.scan();
  if (scan.shape.empty()) throw Refused("{} has no map; integrate with --scan-shape", view.result.path());
  const Range bins = bins_in_window(view);
  std::vector<double> by_row(view.result.rows(), NAN);
  view.result.for_each_row(intensity(view), view.rows, [&](Index position, std::span<const double> row) {
    by_row[view.rows[position]] = window_mean(view, row, bins);
  });

  // The last two axes of the scan are drawn. Any before them are averaged over, so --frames picks a plane.
  const bool is_line = scan.shape.size() == 1;
  const FrameShape plane{is_line ? 1 : scan.shape.end()[-2], scan.shape.back()};
  Canvas canvas(plane);
  const std::vector<Index> rows = view.result.rows_by_point();
  for (Index point = 0; point < std::ssize(rows); ++point) {
    if (rows[point] >= 0)
      canvas.add(point / plane.columns % plane.rows, point % plane.columns, {&by_row[rows[point]], 1});
  }
  const ScanAxis x = scan_axis(scan.axes.back(), plane.columns, "scan point");
  const ScanAxis y = scan_axis(is_line ? results::Axis{} : scan.axes.end()[-2], plane.rows, "scan line");
  const std::span<const double> centres = within(radial_axis(view).centres, bins);
  return {fmt::format("{}, mean over {} from {:g} to {:g}", view.result.title(),
                      results::axis_label(radial_axis(view)), centres.front(), centres.back()),
          x.label, y.label, heat_map(canvas, x.edges, y.edges)};
}

}  // namespace ringfold::plot
