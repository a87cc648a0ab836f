// Drawing lines and bars.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/plot/gnuplot.hpp"
#include "cli/plot/page.hpp"
#include "cli/plot/ticks.hpp"

namespace ringfold::plot {
namespace {

/// The palette of Okabe and Ito, which readers with any common colour blindness can tell apart.
constexpr std::array<const char*, 8> line_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                  "#e69f00", "#56b4e9", "#000000", "#f0e442"};
constexpr std::size_t longest_legend = 24;

std::string colour(std::size_t index) {
  return fmt::format("linecolor rgb '{}'", line_colours.at(index % line_colours.size()));
}

/// More lines than there are colours run from blue to orange, in their order.
std::string colour(std::size_t index, std::size_t count) {
  if (count <= line_colours.size()) return colour(index);
  const double share = static_cast<double>(index) / static_cast<double>(count - 1);
  auto mix = [&](double from, double to) { return std::lround(from + (to - from) * share); };
  return fmt::format("linecolor rgb '#{:02x}{:02x}{:02x}'", mix(0, 240), mix(60, 140), mix(200, 0));
}

std::string legend(const std::string& name) {
  return name.empty() ? "notitle" : "title " + gnuplot_string(name);
}

double legend_width(std::span<const Line> lines) {
  double width = 0;
  for (const Line& line : lines) width = std::max(width, 0.92 * text_width(line.name));
  return std::min(width, 1000.0) + 5 * letter_height;
}

void put_legend_beside(Page& page, const char* more = "") {
  page.script += fmt::format("set key at {} top left Left reverse samplen 2 spacing 1.2 {}\n",
                             page.place(page.right + 8, page.top), more);
}

void widen(Interval& range, double value, bool log) {
  if (is_drawable(value, log)) range = {std::min(range.low, value), std::max(range.high, value)};
}

Interval padded(Interval range, double share, bool log) {
  if (log) {
    const double factor = std::pow(range.high / range.low, share);
    return {range.low / factor, range.high * factor};
  }
  return {range.low - share * (range.high - range.low), range.high + share * (range.high - range.low)};
}

double error_at(const Line& line, std::size_t point) {
  return line.errors.empty() || !std::isfinite(line.errors.at(point)) ? 0 : line.errors[point];
}

bool has_marks(const Line& line) {
  return line.style == Line::Style::marked || line.style == Line::Style::points || line.y.size() == 1;
}

Interval x_range(const Chart& chart, const Lines& content) {
  Interval range{INFINITY, -INFINITY};
  for (const Line& line : content.lines) {
    for (const double x : line.x) widen(range, x, chart.log_x);
  }
  if (range.low > range.high && chart.log_x)
    throw Refused("there is nothing to draw for {}: {} is never positive; leave out --log-x", chart.title,
                  chart.x_label);
  range = value_range({chart.title, {}, {}, {}}, range);
  if (std::any_of(content.lines.begin(), content.lines.end(), has_marks))
    range = padded(range, 0.02, chart.log_x);
  return {content.from_zero ? 0 : range.low, range.high};
}

/// A few huge errors must not flatten the lines, so errors widen the range to three times its height at most.
Interval y_range(const Chart& chart, std::span<const Line> lines) {
  Interval values{INFINITY, -INFINITY};
  Interval with_errors = values;
  for (const Line& line : lines) {
    for (std::size_t point = 0; point < line.y.size(); ++point) {
      if (!is_drawable(line.x.at(point), chart.log_x)) continue;
      widen(values, line.y[point], chart.log);
      for (const int sign : {-1, 0, 1})
        widen(with_errors, line.y[point] + sign * error_at(line, point), chart.log);
    }
  }
  const bool is_flat = values.high - values.low <= std::fabs(values.low) * 1e-5;
  values = value_range(chart, values);
  if (chart.limits) return values;
  const Interval most = is_flat ? with_errors : padded(values, chart.log ? 0.1 : 1, chart.log);
  return padded(
      value_range(chart, {std::max(most.low, with_errors.low), std::min(most.high, with_errors.high)}), 0.04,
      chart.log);
}

/// A data block of x, y, and the ends of the error. An empty line is a gap. Returns whether it has a point.
bool add_block(Page& page, const Chart& chart, const std::string& name, const Line& line, Interval range) {
  bool has_points = false;
  page.script += name + " << END\n";
  for (std::size_t point = 0; point < line.y.size(); ++point) {
    const double y = line.y[point];
    if (!is_drawable(y, chart.log) || !is_drawable(line.x.at(point), chart.log_x)) {
      if (!page.script.ends_with("\n\n") && has_points) page.script += '\n';
      continue;
    }
    auto end = [&](int sign) {
      return number(std::clamp(y + sign * error_at(line, point), range.low, range.high));
    };
    page.script += fmt::format("{} {} {} {}\n", number(line.x[point]), number(y), end(-1), end(1));
    has_points = true;
  }
  page.script += "END\n";
  return has_points;
}

/// All errors are drawn first, and let what is behind them show, so that none hides a line.
void plot_lines(Page& page, const Chart& chart, std::span<const Line> lines, Interval range) {
  std::vector<std::string> errors;
  std::vector<std::string> curves;
  const std::size_t named_every = ceil_div(std::ssize(lines), longest_legend);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const Line& line = lines[index];
    const std::string name = fmt::format("$line{}", index);
    if (!add_block(page, chart, name, line, range)) continue;
    const std::string its_colour = colour(index, lines.size());
    if (!line.errors.empty()) {
      errors.push_back(fmt::format("{} using {} {} notitle", name,
                                   has_marks(line)
                                       ? "1:2:3:4 with yerrorbars pointtype 0"
                                       : "1:3:4 with filledcurves fillstyle transparent solid 0.3 noborder",
                                   its_colour));
    }
    const char* form = line.style == Line::Style::points   ? "points pointtype 7 pointsize 0.9"
                       : has_marks(line)                   ? "linespoints pointtype 7 pointsize 0.9"
                       : line.style == Line::Style::dashed ? "lines dashtype 2"
                                                           : "lines";
    curves.push_back(fmt::format("{} using 1:2 with {} linewidth 1.8 {} {}", name, form, its_colour,
                                 legend(index % named_every == 0 ? line.name : "")));
  }
  errors.insert(errors.end(), curves.begin(), curves.end());
  page.script += fmt::format("plot {}\n", join(errors, ", "));
}

}  // namespace

Page page_of(const Chart& chart, const Lines& content) {
  const Interval x = x_range(chart, content);
  Interval y = y_range(chart, content.lines);
  if (content.from_zero) y.low = 0;
  std::vector<Tick> x_ticks = chart.log_x ? log_ticks(x, 10) : linear_ticks(x, 10, content.x_counts);
  if (widest(x_ticks) > 80 && !chart.log_x) x_ticks = linear_ticks(x, 6, content.x_counts);
  const std::vector<Tick> y_ticks = chart.log ? log_ticks(y, 9) : linear_ticks(y, 9);

  const Chart low_chart{
      .title = chart.title, .x_label = {}, .y_label = {}, .content = {}, .log_x = chart.log_x};
  const Interval low_range = content.residual ? y_range(low_chart, {&*content.residual, 1}) : Interval{};
  const std::vector<Tick> low_ticks = linear_ticks(low_range, 5);

  const bool has_legend_beside = content.lines.size() > 1 || !content.lines.at(0).name.empty();
  Page page(chart, full_box, widest(low_ticks) > widest(y_ticks) ? low_ticks : y_ticks,
            has_legend_beside ? legend_width(content.lines) : letter_height + widest(x_ticks) / 2);
  page.script += "set grid linecolor rgb '#e6e6e6' linetype 1\nset errorbars 0.5\nset clip two\n";
  if (has_legend_beside) put_legend_beside(page);
  const double floor = page.bottom + (content.residual ? 170 : 0);
  page.add_y_label(chart.y_label, (floor + page.top) / 2);
  page.set_axis("x", x.low, x.high, x_ticks, chart.log_x);
  if (content.residual) {
    Line residual = *content.residual;
    page.add_y_label(std::exchange(residual.name, ""), (page.bottom + floor) / 2);
    page.script += "set multiplot\nset xzeroaxis linetype 1 linecolor rgb 'black'\n";
    page.set_box(page.bottom, floor - letter_height);
    page.set_axis("y", low_range.low, low_range.high, low_ticks);
    plot_lines(page, low_chart, {&residual, 1}, low_range);
    page.script += "unset label\nunset xzeroaxis\n";
    for (Tick& tick : x_ticks) tick.text = tick.text.empty() ? "" : " ";
    page.set_axis("x", x.low, x.high, x_ticks, chart.log_x);
    page.set_box(floor, page.top);
  }
  page.set_axis("y", y.low, y.high, y_ticks, chart.log);
  plot_lines(page, chart, content.lines, y);
  if (content.residual) page.script += "unset multiplot\n";
  return page;
}

Page page_of(const Chart& chart, const Bars& content) {
  const std::size_t count = content.layers.empty() ? 0 : content.layers[0].y.size();
  std::vector<double> base(count);
  Interval heights{INFINITY, -INFINITY};
  std::string blocks;
  std::vector<std::string> plots;
  for (std::size_t index = 0; index < content.layers.size(); ++index) {
    blocks += fmt::format("$layer{} << END\n", index);
    for (std::size_t bar = 0; bar < count; ++bar) {
      const double top = base[bar] + content.layers[index].y.at(bar);
      blocks += fmt::format("{} {} {}\n", bar, number(base[bar]), number(top));
      widen(heights, base[bar] = top, false);
    }
    blocks += "END\n";
    plots.push_back(fmt::format("$layer{0} using 1:2:($1-{1}):($1+{1}):2:3 with boxxyerror {2} {3} {4}",
                                index, count > 100 ? "0.5" : "0.4", colour(index),
                                index < line_colours.size() ? "" : "fillstyle solid 0.4",
                                legend(content.layers[index].name)));
  }
  const Interval y{0, value_range(chart, heights).high * 1.04};
  const Interval x{-0.6, static_cast<double>(count) - 0.4};
  const std::vector<Tick> y_ticks = linear_ticks(y, 9);
  Page page(chart, full_box, y_ticks, legend_width(content.layers));
  page.add_y_label(chart.y_label, (page.bottom + page.top) / 2);
  page.set_axis("x", x.low, x.high, linear_ticks(x, 16, true));
  page.set_axis("y", y.low, y.high, y_ticks);
  put_legend_beside(page, "invert");
  page.script += fmt::format("{}set style fill solid noborder\nplot {}\n", blocks, join(plots, ", "));
  return page;
}

}  // namespace ringfold::plot
