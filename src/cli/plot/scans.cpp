// Charts of one number for each row: maps and trends.
#include <algorithm>

#include "base/text.hpp"
#include "cli/plot/canvas.hpp"
#include "cli/plot/views.hpp"
#include "io/results/scan_map.hpp"

namespace ringfold::plot {
namespace {

/// For each chosen row, the mean of `values` in all chosen sectors, or the error of that mean. A cake's bins
/// that hold no pixels are left out.
std::vector<double> row_means(const View& view, const results::Column& column, Range values, bool of_errors) {
  const results::Pattern& pattern = view.result.pattern();
  const bool skips_empty = view.has_bins() && (pattern.axes.size() > 1 || pattern.empty != 0);
  const Range sectors = view.sectors();
  const Index width = view.width();
  std::vector<double> means(view.rows.size());
  view.result.for_each_row(column, view.rows, [&](Index position, std::span<const double> row) {
    double sum = 0;
    double count = 0;
    for (Index sector = sectors.begin; sector < sectors.end; ++sector) {
      for (const double value : row.subspan(sector * width + values.begin, values.size())) {
        if (!std::isfinite(value) || (skips_empty && value == static_cast<float>(pattern.empty))) continue;
        sum += of_errors ? value * value : value;
        ++count;
      }
    }
    means[position] = count == 0 ? NAN : (of_errors ? std::sqrt(sum) : sum) / count;
  });
  return means;
}

std::string means_title(const View& view) {
  std::string title = view.result.title() + view.sector_text();
  if (!view.has_bins()) return view.sectors().size() > 1 ? title + ", mean over the sectors" : title;
  const results::Axis& axis = view.result.pattern().axes.back();
  return fmt::format("{}, mean over {} from {:.5g} to {:.5g}", title, results::axis_label(axis),
                     axis.centres[view.values().begin], axis.centres[view.values().end - 1]);
}

std::string component_name(const View& view, Index component) {
  const std::string name = view.result.name_of(view.column());
  if (name == "com") return component == 0 ? "row" : "column";
  return fmt::format("{} {}", name == "annular" ? "annulus" : "peak", component);
}

/// A side of a map: a motor's positions where it moved one way, or else the numbers of the points.
struct MapSide {
  results::Axis motor;
  Index count;
  const char* fallback;

  bool has_motor() const { return results::is_monotonic(motor.centres); }
  std::string label() const { return has_motor() ? results::axis_label(motor) : fallback; }
  Ruler ruler(Index pixels) const {
    return has_motor() ? placed_ruler(motor.centres, pixels) : numbered_ruler(0, count - 1, count, pixels);
  }
  double length() const {
    const Side side = ruler(1).side;
    return side.last - side.first;
  }
};

/// NaN for what is not a length.
double metres_in(const std::string& units) {
  const std::string name = lower_case(units);
  if (name == "um" || name == "µm" || name == "μm" || name.starts_with("micro")) return 1e-6;
  return name == "m" ? 1 : name == "cm" ? 1e-2 : name == "mm" ? 1e-3 : name == "nm" ? 1e-9 : NAN;
}

/// 0 where the sides cannot be compared, as a length and an angle, or the map would be a mere stripe.
double true_aspect(const MapSide& x, const MapSide& y) {
  if (x.has_motor() != y.has_motor() || y.count == 1) return 0;
  const bool is_alike = !x.has_motor() || x.motor.units == y.motor.units;
  const double aspect =
      y.length() / x.length() * (is_alike ? 1 : metres_in(y.motor.units) / metres_in(x.motor.units));
  return aspect >= 1.0 / 25 && aspect <= 25 ? aspect : 0;
}

/// Averages neighbours, where a line has more points than a picture can show.
void shorten(Line& line, Index points_in_one) {
  const Index count = ceil_div(std::ssize(line.y), points_in_one);
  Means x(count);
  Means y(count);
  Means variances(count);
  for (Index point = 0; point < std::ssize(line.y); ++point) {
    x.add(point / points_in_one, line.x[point]);
    y.add(point / points_in_one, line.y[point]);
    if (!line.errors.empty()) variances.add(point / points_in_one, line.errors[point] * line.errors[point]);
  }
  Line shorter{line.name, {}, {}};
  for (Index point = 0; point < count; ++point) {
    shorter.x.push_back(x[point]);
    shorter.y.push_back(y[point]);
    if (!line.errors.empty()) shorter.errors.push_back(std::sqrt(variances[point] / variances.count(point)));
  }
  line = std::move(shorter);
}

}  // namespace

Chart map_chart(const View& view) {
  const results::Scan scan = view.result.scan_on_motors();
  if (scan.shape.empty())
    throw Refused("{} has no map; make it with --scan-shape, or use --kind trend", view.result.path());
  Range values = view.values();
  if (!view.has_bins()) values.end = values.begin + 1;
  const std::vector<double> means = row_means(view, view.column(), values, false);

  // The last two axes of the scan are drawn. Any before them are averaged over, so --frames picks a plane.
  const MapSide x{scan.axes.back(), scan.shape.back(), "scan point"};
  const MapSide y = scan.shape.size() == 1 ? MapSide{{}, 1, "scan line"}
                                           : MapSide{scan.axes.end()[-2], scan.shape.end()[-2], "scan line"};
  const double aspect = true_aspect(x, y);
  Canvas canvas(x.ruler(heat_map_pixels(aspect).columns), y.ruler(heat_map_pixels(aspect).rows));
  for (std::size_t position = 0; position < view.rows.size(); ++position) {
    const Index point = results::point_of(scan, view.rows[position]);
    if (point >= 0) canvas.add(point / x.count % y.count, point % x.count, {&means[position], 1});
  }
  HeatMap map = view.coloured(canvas.heat_map(view.value_label()));
  map.aspect = aspect;
  const bool has_components = !view.has_bins() && view.width() > 1;
  return {means_title(view) + (has_components ? ", " + component_name(view, values.begin) : ""), x.label(),
          y.label(), std::move(map)};
}

Chart trend_chart(const View& view, Notices& notices) {
  constexpr Index most_points = 20000;
  constexpr std::size_t most_marks = 150;
  const results::Axis counter = view.counter();
  const Range values = view.values();
  const Index points_in_one = ceil_div(std::ssize(view.rows), most_points);
  if (points_in_one > 1)
    notices.push_back(fmt::format("each point is the mean of {} consecutive frames", points_in_one));
  Lines lines{.lines = {}, .x_counts = counter.name == "frame"};
  const Index step = view.has_bins() ? values.size() : 1;
  for (Index first = values.begin; first < values.end; first += step) {
    Line& line = lines.lines.emplace_back(
        Line{view.name, counter.centres, row_means(view, view.column(), {first, first + step}, false)});
    if (!view.has_bins() && view.width() > 1)
      line.name += (view.name.empty() ? "" : ", ") + component_name(view, first);
    // Split pixels tie neighbouring bins together, so their errors do not give that of their mean.
    if (!view.has_bins() && view.errors() != nullptr)
      line.errors = row_means(view, *view.errors(), {first, first + 1}, true);
    if (points_in_one > 1) shorten(line, points_in_one);
    if (line.y.size() <= most_marks) line.style = Line::Style::marked;
  }
  return {means_title(view), results::axis_label(counter), view.value_label(), std::move(lines)};
}

}  // namespace ringfold::plot
