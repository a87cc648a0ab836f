#include "cli/plot/chart.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/plot/gnuplot.hpp"
#include "cli/plot/page.hpp"

namespace ringfold::plot {
namespace {

/// Each terminal counts the size of letters in its own way. A PDF is about as wide as a journal's page.
std::string terminal_for(const std::string& path, const Page& page) {
  constexpr double pixels_per_inch = 200;
  if (lower_case(path).ends_with(".pdf")) {
    return fmt::format("pdfcairo size {}in,{}in font 'sans,10.8' linewidth 0.7 pointscale 0.6",
                       page.width / pixels_per_inch, page.height / pixels_per_inch);
  }
  const bool is_svg = lower_case(path).ends_with(".svg");
  return fmt::format("{} size {:.0f},{:.0f} font 'sans,{}'", is_svg ? "svg" : "pngcairo", page.width,
                     page.height, is_svg ? 20 : 15);
}

}  // namespace

double text_width(const std::string& text) {
  auto starts_letter = [](unsigned char byte) { return (byte & 0xc0) != 0x80; };
  return 0.62 * letter_height * static_cast<double>(std::count_if(text.begin(), text.end(), starts_letter));
}

double widest(std::span<const Tick> ticks) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.text));
  return width;
}

std::string number(double value) { return std::isfinite(value) ? fmt::format("{:.15e}", value) : "NaN"; }

Interval value_range(const Chart& chart, Interval found) {
  if (found.low > found.high) {
    throw Refused("there is nothing to draw for {}: no value is {}{}", chart.title,
                  chart.log ? "positive" : "a number", chart.log ? "; leave out --log" : "");
  }
  if (chart.limits) return *chart.limits;
  if (found.high - found.low > std::fabs(found.low) * 1e-12) return found;
  const double margin = found.low == 0 ? 1 : std::fabs(found.low) / 10;
  return {found.low - margin, found.high + margin};
}

Page::Page(const Chart& chart, FrameShape box, std::span<const Tick> y_ticks, double beside) {
  const auto box_width = static_cast<double>(box.columns);
  const auto box_height = static_cast<double>(box.rows);
  left = std::round(3.2 * letter_height + widest(y_ticks));
  width = left + box_width + std::round(beside);
  // A narrow or low box must not cut off the words that are centred on it.
  const double words = std::min(0.88 * text_width(chart.title), 2400.0) / 2 + letter_height;
  const double more_left = std::round(std::max(0.0, words - left - box_width / 2));
  y_label_x_ += more_left;
  left += more_left;
  right = left + box_width;
  // Programs that make a film of pictures want even sides.
  width = 2 * std::ceil(std::max(width + more_left, left + box_width / 2 + words) / 2);
  const double more_height = std::round(std::max(0.0, 12 * letter_height - box_height) / 2);
  bottom = 4 * letter_height + more_height;
  top = bottom + box_height;
  height = 2 * std::ceil((top + more_height + (chart.title.empty() ? 1 : 2.8) * letter_height) / 2);
  add_label(chart.title, (left + right) / 2, height - 1.4 * letter_height);
  add_label(chart.x_label, (left + right) / 2, bottom - 2.8 * letter_height);
  script += fmt::format("set lmargin at screen {}\nset rmargin at screen {}\n", left / width, right / width);
  set_box(bottom, top);
}

std::string Page::place(double x, double y) const {
  return fmt::format("screen {},{}", number(x / width), number(y / height));
}

void Page::add_label(const std::string& text, double x, double y, bool upright) {
  script += fmt::format("set label {} at {} center{}\n", gnuplot_string(text), place(x, y),
                        upright ? " rotate by 90" : "");
}

void Page::set_box(double from_y, double to_y) {
  script +=
      fmt::format("set bmargin at screen {}\nset tmargin at screen {}\n", from_y / height, to_y / height);
}

void Page::set_axis(const char* axis, double first, double last, std::span<const Tick> ticks, bool log) {
  std::vector<std::string> list;
  for (const Tick& tick : ticks)
    list.push_back(fmt::format("{} {} {}", gnuplot_string(join(split(tick.text, '%'), "%%")), number(tick.at),
                               tick.text.empty() ? 1 : 0));
  script += fmt::format("unset logscale {0}\nset {0}range [{1}:{2}]\n", axis, number(first), number(last));
  if (log) script += fmt::format("set logscale {0}\nunset m{0}tics\n", axis);
  script += list.empty() ? fmt::format("unset {}tics\n", axis)
                         : fmt::format("set {}tics out nomirror offset 0,{} ({})\n", axis,
                                       axis[0] == 'x' ? 0.3 : 0, join(list, ", "));
}

void check_picture_name(const std::string& path) {
  const std::string name = lower_case(path);
  if (!name.ends_with(".png") && !name.ends_with(".svg") && !name.ends_with(".pdf"))
    throw Refused("cannot tell what kind of picture {} should be; end its name in .pdf, .png or .svg", path);
}

void draw(const Chart& chart, const std::string& path) {
  check_picture_name(path);
  if (const std::optional<Interval> limits = chart.limits) {
    if (!(limits->low < limits->high) || !std::isfinite(limits->high - limits->low))
      throw Refused("--limits takes two finite numbers, the lower one first");
    if (chart.log && limits->low <= 0) throw Refused("with --log, both --limits must be positive");
  }
  const Page page = std::visit([&](const auto& content) { return page_of(chart, content); }, chart.content);
  const std::string script =
      fmt::format("set terminal {} noenhanced background rgb 'white'\nset encoding utf8\n{}unset output\n",
                  terminal_for(path, page), page.script);
  replace_file(path, run_gnuplot(script, std::as_bytes(std::span(page.attachment))));
}

}  // namespace ringfold::plot
