// Drawing a heat map, with its colour bar and what lies over it.
#include <algorithm>

#include "base/error.hpp"
#include "cli/plot/gnuplot.hpp"
#include "cli/plot/page.hpp"
#include "cli/plot/ticks.hpp"

namespace ringfold::plot {
namespace {

/// Nine samples of viridis (Smith and van der Walt, CC0).
constexpr const char* viridis =
    "0 '#440154', 1 '#472c7a', 2 '#3b518b', 3 '#2c718e', 4 '#21908d', 5 '#27ad81', 6 '#5cc863', "
    "7 '#aadc32', 8 '#fde725'";
constexpr const char* blue_to_red = "0 '#10407a', 1 '#5a9bcb', 2 '#fafafa', 3 '#dd7a5a', 4 '#8a1020'";

/// One hot pixel must not take the colours from everything else.
Interval colour_range(const Chart& chart, const HeatMap& map) {
  std::vector<float> values = map.image.values;
  std::erase_if(values, [&](float value) { return !is_drawable(value, chart.log); });
  std::sort(values.begin(), values.end());
  Interval range{INFINITY, -INFINITY};
  if (!values.empty()) {
    const auto outliers = static_cast<std::size_t>(static_cast<double>(values.size()) * map.outliers);
    range = {values[outliers], values[values.size() - 1 - outliers]};
    if (range.low == range.high) range = {values.front(), values.back()};
    if (map.diverging && !chart.log)
      range = {std::min(range.low, -range.high), std::max(-range.low, range.high)};
  }
  return value_range(chart, range);
}

std::vector<Tick> ticks_along(const Side& side, Index pixels, bool is_level) {
  if (!side.ticks.empty()) return side.ticks;
  const Interval range{std::min(side.first, side.last), std::max(side.first, side.last)};
  const auto length = static_cast<double>(pixels);
  const double apart =
      is_level ? std::max(90.0, 2 * letter_height + widest(linear_ticks(range, 10, side.counts))) : 70;
  return linear_ticks(range, std::max(2.5, length / apart), side.counts);
}

/// Attaches a value for each cell, and returns how a plot command reads them. Viewers blur an image that they
/// enlarge, so cells are repeated until it is nearly as large as it is drawn.
std::string attach(Page& page, const HeatMap& map, std::span<const float> values) {
  const FrameShape cells = map.image.shape;
  const FrameShape pixels = heat_map_pixels(map.aspect);
  const Index down = std::max<Index>(cells.rows == 1 ? 2 : 1, pixels.rows / cells.rows);
  const Index across = std::max<Index>(cells.columns == 1 ? 2 : 1, pixels.columns / cells.columns);
  const FrameShape shape{cells.rows * down, cells.columns * across};
  const std::size_t skipped = page.attachment.size() * sizeof(float);
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index column = 0; column < shape.columns; ++column)
      page.attachment.push_back(values[row / down * cells.columns + column / across]);
  }
  const double width = std::fabs(map.x.last - map.x.first) / static_cast<double>(shape.columns);
  const double height = std::fabs(map.y.last - map.y.first) / static_cast<double>(shape.rows);
  return fmt::format("'{}' binary skip={} array=({},{}) format='%float32' origin=({},{}) dx={} dy={}{}{}",
                     attachment_path, skipped, shape.columns, shape.rows,
                     number(std::min(map.x.first, map.x.last) + width / 2),
                     number(std::min(map.y.first, map.y.last) + height / 2), number(width), number(height),
                     map.x.last < map.x.first ? " flipx" : "", map.y.last < map.y.first ? " flipy" : "");
}

/// Returns what the plot command gains.
std::string add_overlay(Page& page, const HeatMap& map) {
  const Overlay& overlay = map.overlay;
  std::string plots;
  if (!overlay.masked.empty()) {
    // One masked pixel in a cell still shows.
    plots += ", " + attach(page, map, overlay.masked) +
             " using (230):(40):(90):($1 > 0 ? 110 + 145 * $1 : 0) with rgbalpha";
  }
  if (!overlay.segments.empty()) {
    page.script += "$segments << END\n";
    for (const auto& [from, to] : overlay.segments)
      page.script += fmt::format("{:.2f} {:.2f}\n{:.2f} {:.2f}\n\n", from.x, from.y, to.x, to.y);
    page.script += "END\n";
    plots += ", $segments with lines linewidth 1 linecolor rgb 'white'";
  }
  page.script += "set style textbox opaque noborder\n";
  for (const auto& [at, text] : overlay.labels)
    page.script += fmt::format("set label {} at {},{} center front boxed\n", gnuplot_string(text),
                               number(at.x), number(at.y));
  if (overlay.cross) {
    page.script +=
        fmt::format("$cross << END\n{} {}\nEND\n", number(overlay.cross->x), number(overlay.cross->y));
    plots +=
        ", $cross with points pointtype 1 pointsize 4 linewidth 5 linecolor rgb 'black'"
        ", $cross with points pointtype 1 pointsize 3.7 linewidth 2 linecolor rgb 'white'";
  }
  return plots;
}

}  // namespace

FrameShape heat_map_pixels(double aspect) {
  if (aspect == 0) return full_box;
  const double width =
      std::min(static_cast<double>(full_box.columns), static_cast<double>(full_box.rows) / aspect);
  return {std::max<Index>(2, std::lround(width * aspect)), std::max<Index>(2, std::lround(width))};
}

Page page_of(const Chart& chart, const HeatMap& content) {
  const FrameShape box = heat_map_pixels(content.aspect);
  const Interval colours = colour_range(chart, content);
  const double bar_height = std::max(static_cast<double>(box.rows), 12 * letter_height);
  const double most_ticks = std::max(4.0, bar_height / 75);
  const std::vector<Tick> bar_ticks =
      chart.log ? log_ticks(colours, most_ticks) : linear_ticks(colours, most_ticks);
  const std::vector<Tick> y_ticks = ticks_along(content.y, box.rows, false);
  const double to_label = 4.6 * letter_height + widest(bar_ticks);

  Page page(chart, box, y_ticks, to_label + letter_height);
  const double middle = (page.bottom + page.top) / 2;
  page.add_y_label(chart.y_label, middle);
  page.add_label(content.value_label, page.right + to_label, middle, true);
  page.set_axis("x", content.x.first, content.x.last, ticks_along(content.x, box.columns, true));
  page.set_axis("y", content.y.first, content.y.last, y_ticks);
  page.set_axis("cb", colours.low, colours.high, bar_ticks, chart.log);
  page.script += fmt::format(
      "unset key\nset palette defined ({})\nset colorbox user origin {} size {}\n"
      "set object rectangle from graph 0,0 to graph 1,1 behind fillcolor rgb '#cccccc' fillstyle solid\n",
      content.diverging && !chart.log ? blue_to_red : viridis,
      page.place(page.right + 1.2 * letter_height, middle - bar_height / 2),
      page.place(1.3 * letter_height, bar_height));

  std::vector<float> values = content.image.values;
  for (float& value : values) {
    if (!is_drawable(value, chart.log))
      value = content.dark_zeros && value <= 0 ? static_cast<float>(colours.low) : NAN;
  }
  const std::string image = attach(page, content, values);
  const std::string overlay = add_overlay(page, content);
  page.script += fmt::format("plot {} with image{}\n", image, overlay);
  return page;
}

}  // namespace ringfold::plot
