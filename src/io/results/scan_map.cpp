#include "io/results/scan_map.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::results {
namespace {

bool runs_backwards(const Scan& scan, Index row) { return scan.zigzag && row / scan.shape.back() % 2 == 1; }

/// Of one whole row, at a point of the scan.
h5::Selection at_point(const Scan& scan, std::span<const Index> view_shape, Index point) {
  h5::Selection selection = h5::rows_of(view_shape, {0, 1});
  selection.stride.assign(view_shape.size(), 1);
  for (std::size_t axis = scan.shape.size(); axis-- > 0;) {
    selection.start[axis] = point % scan.shape[axis];
    selection.count[axis] = 1;
    point /= scan.shape[axis];
  }
  return selection;
}

/// The mean of the values at each index along the axis.
std::vector<double> means_along(const Scan& scan, std::size_t axis, std::span<const double> values) {
  std::vector<double> means(scan.shape[axis]);
  std::vector<double> counts(scan.shape[axis]);
  for (Index row = 0; row < std::ssize(values); ++row) {
    if (row + 1 == std::ssize(values) && std::isnan(values[row])) break;  // A fly scan may lack the last one.
    const Index index = index_along(scan, axis, row);
    means[index] += (values[row] - means[index]) / ++counts[index];  // Exact where the values are equal.
  }
  // A scan that was broken off would have gone on in the same steps.
  for (std::size_t index = 2; index < means.size(); ++index) {
    if (counts[index] == 0) means[index] = 2 * means[index - 1] - means[index - 2];
  }
  return means;
}

}  // namespace

Index point_of(const Scan& scan, Index row) {
  if (!scan.cells.empty()) return scan.cells.at(row);
  const Index width = scan.shape.back();
  return runs_backwards(scan, row) ? row - row % width + (width - 1 - row % width) : row;
}

Index index_along(const Scan& scan, std::size_t axis, Index row) {
  Index point = point_of(scan, row);
  if (point < 0) return -1;
  for (std::size_t faster = axis + 1; faster < scan.shape.size(); ++faster) point /= scan.shape[faster];
  return point % scan.shape[axis];
}

void find_motors(Scan& scan, std::span<const Series> series) {
  for (std::size_t axis = 0; axis < scan.axes.size(); ++axis) {
    if (!scan.cells.empty() || !scan.axes[axis].centres.empty() || scan.shape[axis] < 2) continue;
    double least_straying = 1.0 / 3;  // In steps. A clock strays by nearly half a step along a line.
    for (const Series& candidate : series) {
      const std::vector<double> means = means_along(scan, axis, candidate.values);
      const double step = std::fabs(means.back() - means.front()) / static_cast<double>(means.size() - 1);
      double straying = 0;
      for (Index row = 0; row < std::ssize(candidate.values); ++row)
        straying = std::max(straying, std::fabs(candidate.values[row] - means[index_along(scan, axis, row)]));
      if (!is_monotonic(means) || !(straying / step < least_straying)) continue;
      least_straying = straying / step;
      scan.axes[axis] = {candidate.name, candidate.name, candidate.units, means, {}};
    }
  }
}

bool is_monotonic(std::span<const double> values) {
  if (values.size() < 2) return false;
  const double direction = values.back() - values.front();
  auto turns = [&](double one, double next) { return !((next - one) * direction > 0); };
  return std::isfinite(direction) && std::adjacent_find(values.begin(), values.end(), turns) == values.end();
}

h5::VirtualDataset scan_view(const Scan& scan, Index rows, const Column& column) {
  std::vector<Index> shape = scan.shape;
  shape.insert(shape.end(), column.shape.begin(), column.shape.end());
  h5::VirtualDataset view(column.type, shape, std::nan(""));
  const h5::VirtualDataset::Source source{".", column.path, column.shape_with(rows)};
  if (!scan.zigzag && rows == points_of(scan)) {
    // nexusformat takes the number of mappings for the length of the first axis, so oblige it where that is
    // cheap.
    const Index pieces = shape[0] <= 10000 ? shape[0] : 1;
    for (Index piece = 0; piece < pieces; ++piece) {
      auto share = [&](Index whole) { return Range{whole / pieces * piece, whole / pieces * (piece + 1)}; };
      view.map(h5::rows_of(shape, share(shape[0])), source, h5::rows_of(source.shape, share(rows)));
    }
    return view;
  }
  const std::size_t last = scan.shape.size() - 1;
  const Index width = scan.shape[last];
  for (Index first = 0; first < rows; first += width) {
    if (runs_backwards(scan, first)) continue;
    const Range line{first, std::min(rows, first + width)};
    h5::Selection here = at_point(scan, shape, first);
    here.count[last] = line.size();
    view.map(here, source, h5::rows_of(source.shape, line));
  }
  if (!scan.zigzag || last == 0) return view;

  // A selection cannot run backwards, so those lines are mapped across: one mapping takes the same step
  // from every backward line of a plane.
  const Index plane = scan.shape[last - 1] * width;
  for (Index plane_begin = 0; plane_begin < rows; plane_begin += plane) {
    const Index plane_end = std::min(rows, plane_begin + plane);
    const Index line = plane_begin + (runs_backwards(scan, plane_begin) ? 0 : width);
    for (Index row = line; row < std::min(plane_end, line + width); ++row) {
      const Index lines = ceil_div(plane_end - row, 2 * width);
      h5::Selection here = at_point(scan, shape, point_of(scan, row));
      here.count[last - 1] = lines;
      here.stride[last - 1] = 2;
      h5::Selection there = h5::rows_of(source.shape, {row, row + lines});
      there.stride.assign(source.shape.size(), 1);
      there.stride[0] = 2 * width;
      view.map(here, source, there);
    }
  }
  return view;
}

std::vector<double> in_scan_order(const Scan& scan, std::span<const double> values) {
  std::vector<double> ordered(points_of(scan), std::nan(""));
  std::vector<double> counts(scan.cells.empty() ? 0 : ordered.size());
  for (Index row = 0; row < std::ssize(values); ++row) {
    const Index point = point_of(scan, row);
    if (point < 0 || std::isnan(values[row])) continue;
    double& mean = ordered.at(point);
    const double count = counts.empty() ? 1 : ++counts[point];
    mean = count == 1 ? values[row] : mean + (values[row] - mean) / count;
  }
  return ordered;
}

}  // namespace ringfold::results
