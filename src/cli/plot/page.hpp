// A gnuplot script in the making, and the parts that every chart has. Lengths are in the pixels of a PNG.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "cli/plot/chart.hpp"

namespace ringfold::plot {

inline constexpr double letter_height = 20;
/// That of a chart's axes, unless it asks for an aspect.
inline constexpr FrameShape full_box{680, 1010};

struct Page {
  double width = 0;
  double height = 0;
  /// The box of the axes.
  double left = 0;
  double bottom = 0;
  double right = 0;
  double top = 0;
  std::string script{};
  std::vector<float> attachment{};

  /// Makes room around a box for the title, the labels, these ticks on the left and `beside` on the right.
  Page(const Chart& chart, FrameShape box, std::span<const Tick> y_ticks, double beside);

  /// "screen 0.1,0.9".
  std::string place(double x, double y) const;
  void add_label(const std::string& text, double x, double y, bool upright = false);
  void add_y_label(const std::string& text, double y) { add_label(text, y_label_x_, y, true); }
  void set_box(double from_y, double to_y);
  /// `axis` is x, y or cb.
  void set_axis(const char* axis, double first, double last, std::span<const Tick> ticks, bool log = false);

 private:
  double y_label_x_ = letter_height;
};

double text_width(const std::string& text);
double widest(std::span<const Tick> ticks);
/// As a script spells it.
std::string number(double value);
inline bool is_drawable(double value, bool log) { return std::isfinite(value) && (!log || value > 0); }
/// The chart's limits, or else this range, widened if it is a single value. Refuses an empty one.
Interval value_range(const Chart& chart, Interval found);

Page page_of(const Chart& chart, const Lines& content);
Page page_of(const Chart& chart, const Bars& content);
Page page_of(const Chart& chart, const HeatMap& content);

}  // namespace ringfold::plot
