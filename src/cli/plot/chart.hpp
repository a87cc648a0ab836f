// Charts as plain data, and drawing them with gnuplot. Every text is drawn as it is given.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/types.hpp"

namespace ringfold::plot {

struct Line {
  /// The errors of marked lines and of points are bars. Those of the others are bands.
  enum class Style { solid, marked, dashed, points };

  std::string name;  ///< For the legend; may be empty.
  std::vector<double> x;
  std::vector<double> y;         ///< NaN leaves a gap.
  std::vector<double> errors{};  ///< Half the length of each error bar; or empty.
  Style style = Style::solid;
};

struct Lines {
  std::vector<Line> lines;
  bool from_zero = false;          ///< Both axes start at 0.
  bool x_counts = false;           ///< The x axis numbers frames.
  std::optional<Line> residual{};  ///< In a low panel of its own. Its name labels that panel's axis.
};

/// A number on an axis. One without text is a minor tick.
struct Tick {
  double at = 0;
  std::string text;
};

/// The outer edges of the first and the last cell along one side of a heat map.
struct Side {
  double first = 0;
  double last = 1;
  bool counts = false;        ///< It numbers frames or points, so only whole numbers are labelled.
  std::vector<Tick> ticks{};  ///< In place of round numbers.
};

struct Point {
  double x = 0;
  double y = 0;
};

/// What is drawn over a detector's frame.
struct Overlay {
  std::vector<float> masked;  ///< The share of each cell's pixels; or empty.
  std::vector<std::pair<Point, Point>> segments;
  std::vector<std::pair<Point, std::string>> labels;
  std::optional<Point> cross;
};

/// Values on an even grid, row 0 at the bottom. NaN is drawn grey.
struct HeatMap {
  Image<float> image;
  Side x;
  Side y;
  std::string value_label;
  double aspect = 0;         ///< Height over width; 0 fills the picture.
  double outliers = 0.0005;  ///< The share of the values, at each end, that the colours need not span.
  bool diverging = false;    ///< White is zero.
  bool dark_zeros =
      false;  ///< On a logarithmic scale, what is not positive gets the lowest colour, not grey.
  Overlay overlay{};
};

/// One bar for each of 0, 1, 2, ..., stacked from the layers' `y`.
struct Bars {
  std::vector<Line> layers;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::variant<Lines, HeatMap, Bars> content;
  bool log = false;                  ///< For the values: the heights of lines, the colours of a heat map.
  bool log_x = false;                ///< Of lines.
  std::optional<Interval> limits{};  ///< Of the values.
};

/// The pixels that a heat map of this aspect is drawn on. Nothing is lost of one that has no more cells.
FrameShape heat_map_pixels(double aspect);

/// Throws Refused unless the path ends in .png, .svg or .pdf.
void check_picture_name(const std::string& path);

/// Writes the picture whole or not at all. Needs the program gnuplot on the PATH, and no display.
void draw(const Chart& chart, const std::string& path);

}  // namespace ringfold::plot
