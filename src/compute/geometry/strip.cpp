#include "compute/geometry/strip.hpp"

#include <algorithm>

namespace ringfold::geometry {

void Strip::Cache::clear() {
  located = false;
  for (Values& kept : values) kept.current = false;
}

void Strip::move_to(Index row, Range columns) {
  if (locator_.shares_corners() && row == row_ + 1 && columns == columns_) {
    std::swap(cache(Line::upper), cache(Line::lower));
  } else {
    cache(Line::upper).clear();
  }
  cache(Line::lower).clear();
  cache(Line::centres).clear();
  solid_angle_.clear();
  row_ = row;
  columns_ = columns;
}

const Points& Strip::points_on(Line line) {
  Cache& kept = cache(line);
  if (!kept.located) locator_.locate(row_, columns_, line, kept.points);
  kept.located = true;
  return kept.points;
}

const Strip::Values& Strip::values_on(Line line, const Coordinate& coordinate) {
  auto& all = cache(line).values;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Values& kept) { return kept.coordinate == coordinate; });
  Values& values = found != all.end() ? *found : all.emplace_back(Values{coordinate});
  if (!values.current) {
    evaluate(coordinate, geometry_->wavelength_m, points_on(line), values.exact);
    if (line != Line::centres) values.rounded.assign(values.exact.begin(), values.exact.end());
    values.current = true;
  }
  return values;
}

std::span<const double> Strip::centres(const Coordinate& coordinate) {
  return values_on(Line::centres, coordinate).exact;
}

Corners Strip::corners(const Coordinate& coordinate) {
  const float* upper = values_on(Line::upper, coordinate).rounded.data();
  const float* lower = values_on(Line::lower, coordinate).rounded.data();
  const Index right = locator_.shares_corners() ? 1 : size();
  return {{upper, lower, lower + right, upper + right}};
}

std::span<const double> Strip::solid_angle() {
  if (solid_angle_.empty()) locator_.solid_angle(row_, columns_, solid_angle_);
  return solid_angle_;
}

std::span<const double> Strip::polarization(double factor, double offset_rad) {
  geometry::polarization(factor, offset_rad, points_on(Line::centres), polarization_);
  return polarization_;
}

}  // namespace ringfold::geometry
