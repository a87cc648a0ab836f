#include "compute/geometry/locator.hpp"

#include <algorithm>
#include <cmath>

#include "compute/geometry/rotation.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::geometry {
namespace {

enum Corner { a, b, c, d };
enum Component { depth, axis1, axis2 };

double listed(const Detector& detector, Index pixel, int corner, Component component) {
  return detector.corners[(pixel * 4 + corner) * 3 + component];
}

/// The unit normal of a pixel, as (axis 1, axis 2, depth): the cross product of its diagonals.
std::array<double, 3> normal_of(const Detector& detector, Index pixel) {
  const auto diagonal = [&](Corner from, Corner to) {
    const auto step = [&](Component k) {
      return listed(detector, pixel, to, k) - listed(detector, pixel, from, k);
    };
    return std::array{step(axis1), step(axis2), step(depth)};
  };
  const auto p = diagonal(a, c);
  const auto q = diagonal(b, d);
  const std::array cross{p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]};
  const double length = std::sqrt(cross[0] * cross[0] + cross[1] * cross[1] + cross[2] * cross[2]);
  return {cross[0] / length, cross[1] / length, cross[2] / length};
}

/// Multiplies by the area of each distorted pixel, in pixels.
void stretch(const Detector& detector, const Spline& spline, Index row, Range columns,
             std::vector<double>& values) {
  const bool reversed = reverses_axis2(detector.orientation);
  if (reverses_axis1(detector.orientation)) row = detector.shape.rows - 1 - row;
  if (reversed) columns = {detector.shape.columns - columns.end, detector.shape.columns - columns.begin};
  std::vector<double> above(columns.size());
  std::vector<double> below(columns.size());
  std::vector<double> sides(columns.size() + 1);
  spline.shift1.along_row(row, columns.begin + 0.5, above);
  spline.shift1.along_row(row + 1, columns.begin + 0.5, below);
  spline.shift2.along_row(row + 0.5, columns.begin, sides);
  for (Index i = 0; i < columns.size(); ++i)
    values[reversed ? columns.size() - 1 - i : i] *=
        (1 + below[i] - above[i]) * (1 + sides[i + 1] - sides[i]);
}

}  // namespace

Locator::Locator(const Geometry& geometry, CornerPrecision precision)
    : geometry_(&geometry), precision_(precision), rotation_(rotation_matrix(geometry.pose)) {
  if (geometry.parallax) parallax_.emplace(*geometry.parallax, geometry.pose.distance_m);
}

void Locator::on_grid(double row, double first_column, Index count, CornerPrecision precision,
                      Points& points) const {
  const Detector& detector = geometry_->detector;
  const Pose pose = geometry_->pose;
  const bool reversed = reverses_axis2(detector.orientation);
  if (reverses_axis1(detector.orientation)) row = detector.shape.rows - row;
  if (reversed) first_column = detector.shape.columns - first_column - (count - 1);

  points.x.assign(count, 0);
  points.y.assign(count, 0);
  points.z.assign(count, pose.distance_m);
  if (detector.spline) {
    detector.spline->shift1.along_row(row, first_column, points.y);
    detector.spline->shift2.along_row(row, first_column, points.x);
  }
  const double pixel1 = detector.pixel1_m;
  const double pixel2 = detector.pixel2_m;
  double* x = points.x.data();
  double* y = points.y.data();
  const auto place = [precision](double metres) {
    return precision == CornerPrecision::single ? static_cast<float>(metres) : metres;
  };
  simd::vectorised([=] {
    for (int i = 0; i < static_cast<int>(count); ++i) {
      y[i] = place((y[i] + row) * pixel1) - pose.poni1_m;
      x[i] = place((x[i] + (first_column + i)) * pixel2) - pose.poni2_m;
    }
  });
  if (reversed) {
    std::reverse(points.x.begin(), points.x.end());
    std::reverse(points.y.begin(), points.y.end());
  }
}

void Locator::from_corners(Index row, Range columns, Line line, Points& points) const {
  const Detector& detector = geometry_->detector;
  const Pose& pose = geometry_->pose;
  const Index first = row * detector.shape.columns + columns.begin;
  const Index count = columns.size();
  const auto fill = [&](std::vector<double>& values, Component component, double origin) {
    values.resize(line == Line::centres ? count : 2 * count);
    for (Index i = 0; i < count; ++i) {
      const auto at = [&](Corner corner) { return listed(detector, first + i, corner, component); };
      if (line == Line::centres) {
        values[i] = (at(a) + at(b) + at(c) + at(d)) / 4 - origin;
      } else {
        values[i] = at(line == Line::upper ? a : b) - origin;
        values[count + i] = at(line == Line::upper ? d : c) - origin;
      }
    }
  };
  fill(points.y, axis1, pose.poni1_m);
  fill(points.x, axis2, pose.poni2_m);
  fill(points.z, depth, -pose.distance_m);
}

void Locator::on_detector(Index row, Range columns, Line line, Points& points) const {
  if (!shares_corners()) {
    from_corners(row, columns, line, points);
  } else if (line == Line::centres) {
    on_grid(row + 0.5, columns.begin + 0.5, columns.size(), CornerPrecision::exact, points);
  } else {
    on_grid(line == Line::upper ? row : row + 1, columns.begin, columns.size() + 1, precision_, points);
  }
}

void Locator::locate(Index row, Range columns, Line line, Points& points) const {
  on_detector(row, columns, line, points);
  if (parallax_) parallax_->apply(points.y, points.x);
  const std::array<double, 9> r = rotation_;
  double* x = points.x.data();
  double* y = points.y.data();
  double* z = points.z.data();
  simd::vectorised([=, count = points.x.size()] {
    for (std::size_t i = 0; i < count; ++i) {
      const double u = y[i];
      const double v = x[i];
      const double w = z[i];
      y[i] = r[0] * u + r[1] * v + r[2] * w;
      x[i] = r[3] * u + r[4] * v + r[5] * w;
      z[i] = r[6] * u + r[7] * v + r[8] * w;
    }
  });
}

void Locator::solid_angle(Index row, Range columns, std::vector<double>& values) const {
  const Detector& detector = geometry_->detector;
  Points centres;
  on_detector(row, columns, Line::centres, centres);
  values = centres.z;  // How far along each pixel's normal it lies from the sample.
  for (Index i = 0; !detector.flat && i < columns.size(); ++i) {
    const auto normal = normal_of(detector, row * detector.shape.columns + columns.begin + i);
    values[i] = std::abs(normal[0] * centres.y[i] + normal[1] * centres.x[i] + normal[2] * centres.z[i]);
  }
  simd::vectorised(
      [x = centres.x.data(), y = centres.y.data(), z = centres.z.data(), out = values.data(), columns] {
        for (Index i = 0; i < columns.size(); ++i) {
          const double cosine = out[i] / std::sqrt(x[i] * x[i] + y[i] * y[i] + z[i] * z[i]);
          out[i] = cosine * cosine * cosine;
        }
      });
  if (detector.spline) stretch(detector, *detector.spline, row, columns, values);
}

}  // namespace ringfold::geometry
