#include "compute/geometry/spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::geometry {
namespace {

constexpr Index order = 4;
constexpr Index max_knots = 1000;

/// The four B-splines that are not zero at a point.
struct Basis {
  Index first = 0;
  std::array<double, order> values{1, 0, 0, 0};
};

/// The Cox-de Boor recurrence.
Basis basis_at(const std::vector<double>& knots, double x) {
  const auto lowest = knots.begin() + (order - 1);
  const auto highest = knots.end() - order;
  x = std::clamp(x, *lowest, *highest);
  const Index span = std::upper_bound(lowest, highest, x) - knots.begin() - 1;
  Basis basis{.first = span - (order - 1)};
  for (Index degree = 1; degree < order; ++degree) {
    double carried = 0;
    for (Index k = 0; k < degree; ++k) {
      const double right = knots[span + k + 1];
      const double left = knots[span + k + 1 - degree];
      const double share = right > left ? basis.values[k] / (right - left) : 0;
      basis.values[k] = carried + (right - x) * share;
      carried = (x - left) * share;
    }
    basis.values[degree] = carried;
  }
  return basis;
}

/// Fortran's fixed-width numbers touch where one is negative.
std::vector<std::string> fields_of(std::string_view line) {
  std::vector<std::string> fields;
  char previous = ' ';
  for (char letter : line) {
    if (letter == '\t') letter = ' ';
    const bool new_sign = letter == '-' && previous != 'e';
    if (letter != ' ' && (previous == ' ' || new_sign)) fields.emplace_back();
    if (letter != ' ') fields.back() += letter;
    previous = letter;
  }
  return fields;
}

/// The numbers between the line that starts with `title` and the next title.
std::vector<double> section(const std::vector<std::string>& lines, const std::string& title,
                            const std::string& name) {
  const auto is_wanted = [wanted = lower_case(title)](auto& line) { return trim(line).starts_with(wanted); };
  auto line = std::find_if(lines.begin(), lines.end(), is_wanted);
  if (line == lines.end())
    throw Refused("{}: no {} section; it is not a whole Fit2D spline file", name, title);
  const std::string what = name + ": " + title;
  std::vector<double> numbers;
  for (++line; line != lines.end(); ++line) {
    const auto fields = fields_of(*line);
    if (!fields.empty() && fields[0][0] >= 'a' && fields[0][0] <= 'z') break;
    for (const std::string& field : fields) {
      numbers.push_back(parse_number(field, what));
      if (!std::isfinite(numbers.back())) throw Refused("{} holds {}; the file is damaged", what, field);
    }
  }
  return numbers;
}

bool is_count(double value, Index least, Index most) {
  return value >= least && value <= most && value == std::floor(value);
}

SplineSurface read_surface(const std::vector<std::string>& lines, const std::string& title,
                           const std::string& name) {
  const auto numbers = section(lines, title, name);
  if (numbers.size() < 2 || !is_count(numbers[0], 2 * order, max_knots) ||
      !is_count(numbers[1], 2 * order, max_knots)) {
    throw Refused("{}: {} must start with two knot counts, from 8 to {}; the file is damaged", name, title,
                  max_knots);
  }
  const auto columns = static_cast<Index>(numbers[0]);
  const auto rows = static_cast<Index>(numbers[1]);
  const Index expected = 2 + columns + rows + (columns - order) * (rows - order);
  if (std::ssize(numbers) != expected)
    throw Refused("{}: {} has {} numbers where {} are expected; the file is cut short or damaged", name,
                  title, numbers.size(), expected);
  const auto first = numbers.begin() + 2;
  SplineSurface surface{{first, first + columns},
                        {first + columns, first + columns + rows},
                        {first + columns + rows, numbers.end()}};
  for (const auto* knots : {&surface.column_knots, &surface.row_knots}) {
    if (!std::is_sorted(knots->begin(), knots->end()) || (*knots)[order - 1] == *(knots->end() - order)) {
      throw Refused("{}: the knots of {} do not rise; the file is damaged", name, title);
    }
  }
  return surface;
}

void divide(std::vector<double>& values, Index divisor) {
  for (double& value : values) value /= divisor;
}

}  // namespace

void SplineSurface::along_row(double row, double first_column, std::span<double> values) const {
  const Basis down = basis_at(row_knots, row);
  const Index stride = std::ssize(row_knots) - order;
  std::vector<double> curve(column_knots.size() - order);
  for (Index k = 0; k < std::ssize(curve); ++k) {
    for (Index j = 0; j < order; ++j) curve[k] += down.values[j] * coefficients[k * stride + down.first + j];
  }
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Basis across = basis_at(column_knots, first_column + i);
    values[i] = 0;
    for (Index j = 0; j < order; ++j) values[i] += across.values[j] * curve[across.first + j];
  }
}

Spline parse_spline(std::string_view text, const std::string& name) {
  const auto lines = split(lower_case(text), '\n');
  const auto region = section(lines, "VALID REGION", name);
  const auto sizes = section(lines, "GRID SPACING", name);
  if (region.size() != 4 || !is_count(std::floor(region[2] - region[0]), 1, limits::frame_pixels) ||
      !is_count(std::floor(region[3] - region[1]), 1, limits::frame_pixels)) {
    throw Refused("{}: VALID REGION must be four numbers that enclose the frame; the file is damaged", name);
  }
  if (sizes.size() != 3 || sizes[1] <= 0 || sizes[2] <= 0)
    throw Refused("{}: GRID SPACING must be followed by two pixel sizes above 0; the file is damaged", name);
  return {.shape = {static_cast<Index>(region[3] - region[1]), static_cast<Index>(region[2] - region[0])},
          .pixel1_m = sizes[2] * 1e-6,
          .pixel2_m = sizes[1] * 1e-6,
          .shift1 = read_surface(lines, "Y-DISTORTION", name),
          .shift2 = read_surface(lines, "X-DISTORTION", name)};
}

Spline binned(Spline spline, FrameShape factors) {
  spline.shape = {spline.shape.rows / factors.rows, spline.shape.columns / factors.columns};
  spline.pixel1_m *= factors.rows;
  spline.pixel2_m *= factors.columns;
  divide(spline.shift1.coefficients, factors.rows);
  divide(spline.shift2.coefficients, factors.columns);
  for (SplineSurface* surface : {&spline.shift1, &spline.shift2}) {
    divide(surface->row_knots, factors.rows);
    divide(surface->column_knots, factors.columns);
  }
  return spline;
}

}  // namespace ringfold::geometry
