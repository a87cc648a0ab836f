#include "cli/plot/chart.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/plot/gnuplot.hpp"

namespace ringfold::plot {
namespace {

/// The palette of Okabe and Ito, which readers with any common colour blindness can tell apart.
constexpr std::array<const char*, 8> line_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                  "#e69f00", "#56b4e9", "#000000", "#f0e442"};
/// Nine samples of viridis (Smith and van der Walt, CC0).
constexpr const char* palette =
    "0 '#440154', 1 '#472c7a', 2 '#3b518b', 3 '#2c718e', 4 '#21908d', 5 '#27ad81', 6 '#5cc863', "
    "7 '#aadc32', 8 '#fde725'";

bool is_svg(const std::string& path) { return lower_case(path).ends_with(".svg"); }
bool is_drawable(double value, bool log) { return std::isfinite(value) && (!log || value > 0); }
std::string number(double value) { return std::isfinite(value) ? fmt::format("{:.9e}", value) : "NaN"; }
std::string colour(std::size_t index) {
  return fmt::format(" linecolor rgb '{}'", line_colours.at(index % line_colours.size()));
}
std::string legend(const Line& line) {
  return line.name.empty() ? " notitle" : " title " + gnuplot_string(line.name);
}

[[noreturn]] void refuse_empty(const Chart& chart) {
  throw Refused("there is nothing to draw for {}: no value is {}{}", chart.title,
                chart.log ? "positive" : "a number", chart.log ? "; leave out --log" : "");
}

/// gnuplot labels only the powers of ten, which is too few for a short range.
std::string log_ticks(const char* axis, double low, double high) {
  if (high > 1e4 * low) return {};
  std::vector<std::string> ticks;
  if (high < 10 * low) {
    const double decade = std::pow(10, std::floor(std::log10(std::fmax(high - low, low / 1000) / 2)));
    const double step = decade * (high - low > 10 * decade ? 2 : 1);
    for (int index = 0; index < 12; ++index) ticks.push_back(number((std::ceil(low / step) + index) * step));
  } else {
    for (int power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high); ++power) {
      for (const int digit : {1, 2, 5}) ticks.push_back(fmt::format("{}e{}", digit, power));
    }
  }
  return fmt::format("set {}tics ({})\n", axis, join(ticks, ", "));
}

std::string whole_ticks(const char* axis, Side side) {
  if (!side.counts) return {};
  return fmt::format("set format {} '%.0f'\n{}", axis,
                     std::fabs(side.last - side.first) < 12 ? fmt::format("set {}tics 1\n", axis) : "");
}

struct Script {
  const Chart& chart;
  std::ostringstream text{};
  std::vector<float> attachment{};

  void add_points(std::size_t index, const Line& line) {
    text << "$line" << index << " << END\n";
    for (std::size_t point = 0; point < line.y.size(); ++point) {
      const double y = line.y[point];
      const double error = line.errors.empty() ? 0 : std::fmax(line.errors.at(point), 0);
      // On a log scale, a bar that reaches zero is cut at a tenth of its value.
      const double low = chart.log && y - error <= 0 ? y / 10 : y - error;
      text << number(line.x.at(point)) << ' ' << number(is_drawable(y, chart.log) ? y : NAN) << ' '
           << number(low) << ' ' << number(y + error) << '\n';
    }
    text << "END\n";
  }

  void operator()(const Lines& content) {
    std::vector<std::string> plots;
    std::vector<double> heights;
    for (std::size_t index = 0; index < content.lines.size(); ++index) {
      const Line& line = content.lines[index];
      const std::size_t earlier = heights.size();
      std::copy_if(line.y.begin(), line.y.end(), std::back_inserter(heights),
                   [&](double y) { return is_drawable(y, chart.log); });
      if (heights.size() == earlier) continue;
      add_points(index, line);
      if (!line.errors.empty()) {
        plots.push_back(
            fmt::format("$line{} using 1:2:3:4 with yerrorbars pointtype 0{} notitle", index, colour(index)));
      }
      const bool marked = line.style == Line::Style::marked || line.y.size() == 1;
      plots.push_back(fmt::format("$line{} using 1:2 with {}{} linewidth 1.5{}{}", index,
                                  marked ? "linespoints pointtype 7" : "lines",
                                  line.style == Line::Style::dashed ? " dashtype 2" : "", colour(index),
                                  legend(line)));
    }
    if (plots.empty()) refuse_empty(chart);
    text << "set grid linecolor rgb '#dddddd' linetype 1\nset errorbars 0.5\nset autoscale xfix\n";
    if (content.from_zero) text << "set key top left\nset xrange [0:*]\n";
    if (chart.log) {
      const auto extremes = std::minmax_element(heights.begin(), heights.end());
      text << "set logscale y\nset autoscale yfix\n" << log_ticks("y", *extremes.first, *extremes.second);
    } else if (content.from_zero) {
      text << "set yrange [0:*]\n";
    }
    text << "plot " << join(plots, ", ") << '\n';
  }

  /// Viewers blur an image that they enlarge, so cells are repeated until it is nearly as large as it is
  /// drawn.
  FrameShape attach(const Image<float>& image) {
    const Index down = std::max<Index>(1, finest_heat_map.rows / image.shape.rows);
    const Index across = std::max<Index>(1, finest_heat_map.columns / image.shape.columns);
    const FrameShape shape{image.shape.rows * down, image.shape.columns * across};
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index column = 0; column < shape.columns; ++column) {
        const float value = image.values[row / down * image.shape.columns + column / across];
        attachment.push_back(is_drawable(value, chart.log) ? value : NAN);
      }
    }
    return shape;
  }

  /// One hot pixel must not take the colours from everything else.
  void set_colour_range(std::vector<float> values) {
    std::erase_if(values, [&](float value) { return !is_drawable(value, chart.log); });
    if (values.empty()) refuse_empty(chart);
    std::sort(values.begin(), values.end());
    const std::size_t outliers = values.size() / 2000;
    const bool is_flat = values[outliers] == values[values.size() - 1 - outliers];
    const double low = values[is_flat ? 0 : outliers];
    const double high = values[values.size() - 1 - (is_flat ? 0 : outliers)];
    const double margin = low < high ? 0 : std::fmax(std::fabs(low) / 10, 1e-30);
    text << "set cbrange [" << number(low - margin) << ':' << number(high + margin) << "]\n";
    if (chart.log) text << "set logscale cb\n" << log_ticks("cb", low, high);
  }

  void operator()(const HeatMap& content) {
    set_colour_range(content.image.values);
    const FrameShape shape = attach(content.image);
    text << whole_ticks("x", content.x) << whole_ticks("y", content.y);
    const double width = std::fabs(content.x.last - content.x.first) / static_cast<double>(shape.columns);
    const double height = std::fabs(content.y.last - content.y.first) / static_cast<double>(shape.rows);
    text
        << "set palette defined (" << palette << ")\nset label " << gnuplot_string(content.value_label)
        << " at screen 0.98, graph 0.5 center rotate by 90\n"
        << "set object rectangle from graph 0,0 to graph 1,1 behind fillcolor rgb '#cccccc' fillstyle solid\n"
        << "set lmargin at screen 0.08\nset rmargin at screen 0.86\nset tics out nomirror\n"
        << "set xrange [" << number(content.x.first) << ':' << number(content.x.last) << "]\n"
        << "set yrange [" << number(content.y.first) << ':' << number(content.y.last) << "]\n"
        << "plot '" << attachment_path << "' binary array=(" << shape.columns << ',' << shape.rows
        << ") format='%float32' origin=(" << number(std::min(content.x.first, content.x.last) + width / 2)
        << ',' << number(std::min(content.y.first, content.y.last) + height / 2) << ") dx=" << number(width)
        << " dy=" << number(height) << (content.x.last < content.x.first ? " flipx" : "")
        << (content.y.last < content.y.first ? " flipy" : "") << " with image notitle\n";
  }

  void operator()(const Bars& content) {
    if (content.layers.empty()) refuse_empty(chart);
    const std::size_t count = content.layers[0].y.size();
    std::vector<double> base(count);
    std::vector<std::string> plots;
    for (std::size_t index = 0; index < content.layers.size(); ++index) {
      text << "$layer" << index << " << END\n";
      for (std::size_t bar = 0; bar < count; ++bar) {
        const double top = base[bar] + content.layers[index].y.at(bar);
        text << bar << ' ' << number(base[bar]) << ' ' << number(top) << '\n';
        base[bar] = top;
      }
      text << "END\n";
      const char* half = count > 100 ? "0.5" : "0.4";
      plots.push_back(fmt::format(
          "$layer{} using 1:2:($1-{}):($1+{}):2:3 with boxxyerror{}{}{}", index, half, half, colour(index),
          index < line_colours.size() ? "" : " fillstyle solid 0.4", legend(content.layers[index])));
    }
    text << "set style fill solid noborder\nset key outside right top invert\nset yrange [0:*]\n"
         << "set xrange [-0.6:" << count << "-0.4]\nset xtics "
         << std::max<std::size_t>(1, std::bit_floor(count / 8)) << '\n'
         << "plot " << join(plots, ", ") << '\n';
  }
};

}  // namespace

void check_picture_name(const std::string& path) {
  if (!is_svg(path) && !lower_case(path).ends_with(".png"))
    throw Refused("cannot tell what kind of picture {} should be; end its name in .png or .svg", path);
}

void draw(const Chart& chart, const std::string& path) {
  check_picture_name(path);
  Script script{chart};
  script.text << "set terminal " << (is_svg(path) ? "svg" : "pngcairo")
              << " size 1300,820 font 'sans,13' noenhanced background rgb 'white'\nset encoding utf8\n"
              << "set title " << gnuplot_string(chart.title) << "\nset xlabel "
              << gnuplot_string(chart.x_label) << "\nset ylabel " << gnuplot_string(chart.y_label)
              << "\nset format '%g'\n";
  std::visit(script, chart.content);
  script.text << "unset output\n";
  replace_file(path, run_gnuplot(script.text.str(), std::as_bytes(std::span(script.attachment))));
}

}  // namespace ringfold::plot
