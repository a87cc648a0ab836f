// The rows of a result in the shape of the scan, without a second copy of them.
#pragma once

#include "io/h5/write.hpp"
#include "io/results/description.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

inline Index points_of(const Scan& scan) { return product(scan.shape); }
/// Where a row belongs, counting the scan's points in C order. On a grid it is -1 for a row without a
/// position.
Index point_of(const Scan& scan, Index row);
/// The same, along one axis of the scan.
Index index_along(const Scan& scan, std::size_t axis, Index row);

/// Gives each axis that has no centres those of the series which best stays put along all other axes.
void find_motors(Scan& scan, std::span<const Series> series);
/// Whether there are several values, and each is above the one before, or each below.
bool is_monotonic(std::span<const double> values);

/// A view of the column, which lies in the same file, with the scan's axes in place of its first.
h5::VirtualDataset scan_view(const Scan& scan, Index rows, const Column& column);

/// One value for each point of the scan, from one for each row; NaN where the scan was not reached.
/// A cell of a grid has the mean.
std::vector<double> in_scan_order(const Scan& scan, std::span<const double> values);

}  // namespace ringfold::results
