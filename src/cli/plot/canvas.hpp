// Averaging any number of values down to the cells of a heat map.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "cli/plot/chart.hpp"

namespace ringfold::plot {

/// Means of the numbers that fall in each cell; NaN, which marks a bad frame, is left out.
class Means {
 public:
  explicit Means(Index cells) : sums_(cells), counts_(cells) {}
  void add(Index cell, double value) {
    const bool is_number = std::isfinite(value);
    sums_[cell] += is_number ? value : 0;
    counts_[cell] += is_number ? 1 : 0;
  }
  double count(Index cell) const { return counts_[cell]; }
  double operator[](Index cell) const { return counts_[cell] > 0 ? sums_[cell] / counts_[cell] : NAN; }

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

/// Lays items, such as frames or bins, along one side of a heat map.
struct Ruler {
  Side side;
  Index cells = 0;
  std::vector<Range> cells_of;  ///< For each item.
};

/// Items that are numbered first, ..., last in even steps, and drawn in that order.
Ruler numbered_ruler(Index first, Index last, Index count, Index pixels);
/// Items at their positions, on a rising axis. Each reaches halfway to its neighbours; one at NaN is left
/// out.
Ruler placed_ruler(std::span<const double> positions, Index pixels);
/// The same on a logarithmic axis. One position must be positive.
Ruler log_ruler(std::span<const double> positions, Index pixels);
/// Items in their own order, some labelled with their values.
Ruler labelled_ruler(std::span<const double> values, Index pixels);

class Canvas {
 public:
  Canvas(Ruler x, Ruler y) : x_(std::move(x)), y_(std::move(y)), means_(x_.cells * y_.cells) {}

  /// Values of consecutive items along x.
  void add(Index y_item, Index first_x_item, std::span<const double> values);
  HeatMap heat_map(const std::string& value_label) const;

 private:
  Ruler x_;
  Ruler y_;
  Means means_;
};

}  // namespace ringfold::plot
