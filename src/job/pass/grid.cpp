#include "job/pass/grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::job {
namespace {

/// An empty cell takes as much of the disk as a row does, so a slip in the shape could fill it.
constexpr Index most_cells_for_a_row = 100;
constexpr Index cells_always_allowed = Index{1} << 16;

Interval span_of(const results::Series& motor, Index cells) {
  Interval span{HUGE_VAL, -HUGE_VAL};
  for (const double position : motor.values) {
    if (std::isfinite(position)) span = {std::min(span.low, position), std::max(span.high, position)};
  }
  if (!std::isfinite(span.high - span.low) || (cells > 1 && span.low == span.high)) {
    throw Refused("--grid: {} {}, so it cannot place rows into {}; name a motor that moves", motor.name,
                  span.low == span.high ? "stands still" : "has no usable positions", counted(cells, "cell"));
  }
  return span;
}

}  // namespace

void place_on_grid(results::Scan& scan, std::span<const results::Series> motors, Notices& notices) {
  const Index rows = std::ssize(motors[0].values);
  const Index points = product(scan.shape);
  if (points > std::max(cells_always_allowed, most_cells_for_a_row * rows)) {
    throw Refused("--scan-shape {} has {} cells for {}, which is over the limit of {} for each; give fewer",
                  extents_text(scan.shape, ","), points, counted(rows, "row"), most_cells_for_a_row);
  }
  scan.cells.assign(rows, 0);
  for (std::size_t axis = 0; axis < motors.size(); ++axis) {
    const results::Series& motor = motors[axis];
    const Index cells = scan.shape[axis];
    const Interval span = span_of(motor, cells);
    const auto steps = static_cast<double>(cells - 1);
    results::Axis& even = scan.axes.emplace_back(results::Axis{motor.name, motor.name, motor.units, {}, {}});
    for (Index cell = 0; cell < cells; ++cell)
      even.centres.push_back(
          std::lerp(span.low, span.high, cells > 1 ? static_cast<double>(cell) / steps : 0.5));
    for (Index row = 0; row < rows; ++row) {
      const double position = motor.values[row];
      Index& cell = scan.cells[row];
      if (cell < 0 || !std::isfinite(position)) {
        cell = -1;
      } else {
        cell = cell * cells +
               (cells > 1 ? std::llrint((position - span.low) / (span.high - span.low) * steps) : 0);
      }
    }
  }
  std::vector<bool> is_hit(points);
  for (const Index cell : scan.cells) {
    if (cell >= 0) is_hit[cell] = true;
  }
  if (const Index lost = std::ranges::count(scan.cells, -1); lost > 0)
    notices.push_back(fmt::format("the map leaves out {} without a position", counted(lost, "row")));
  if (const Index empty = std::count(is_hit.begin(), is_hit.end(), false); empty > 0)
    notices.push_back(
        fmt::format("no row falls into {} of the grid's {} cells; NaN stands there", empty, points));
}

}  // namespace ringfold::job
