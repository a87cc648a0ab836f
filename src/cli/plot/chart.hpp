// Charts as plain data, and drawing them with gnuplot. Every text is drawn as it is given.
#pragma once

#include <variant>

#include "base/types.hpp"

namespace ringfold::plot {

struct Line {
  enum class Style { solid, marked, dashed };

  std::string name;  ///< For the legend; may be empty.
  std::vector<double> x;
  std::vector<double> y;         ///< NaN leaves a gap.
  std::vector<double> errors{};  ///< Half the length of each error bar; or empty.
  Style style = Style::solid;
};

struct Lines {
  std::vector<Line> lines;
  bool from_zero = false;  ///< Both axes start at 0.
};

/// The outer edges of the first and the last cell along one side of a heat map.
struct Side {
  double first = 0;
  double last = 1;
  bool counts = false;  ///< It numbers frames or points, so only whole numbers are labelled.
};

/// Values on an even grid, row 0 at the bottom. NaN is drawn grey.
struct HeatMap {
  Image<float> image;
  Side x;
  Side y;
  std::string value_label;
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
  bool log = false;  ///< For the values: the heights of lines, the colours of a heat map.
};

/// A heat map is drawn with at least one pixel for each cell of this shape, so nothing in it is lost.
inline constexpr FrameShape finest_heat_map{640, 1000};

/// Throws Refused unless the path ends in .png or .svg.
void check_picture_name(const std::string& path);

/// Writes the picture whole or not at all. Needs the program gnuplot on the PATH, and no display.
void draw(const Chart& chart, const std::string& path);

}  // namespace ringfold::plot
