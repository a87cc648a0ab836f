// How one pixel is shared among bins. These are pyFAI's rules, with its habits at the ends of a range.
// Positions are in bins from the start of the range, and a pixel with one that is not finite gets no entry.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "compute/matrix/plan.hpp"

namespace ringfold::matrix {

/// One coordinate at the corners A to D.
using Quad = std::array<double, 4>;

inline Interval span_of(const Quad& quad) {
  return {std::min(std::min(quad[0], quad[1]), std::min(quad[2], quad[3])),
          std::max(std::max(quad[0], quad[1]), std::max(quad[2], quad[3]))};
}

inline double mean_of(const Quad& quad) { return (quad[0] + quad[1] + quad[2] + quad[3]) / 4; }

/// An interval's even spread over bins. Indices are cut towards zero, so bin 0 reaches down to -1, and what
/// hangs over the range stays in the end bin. A point is an interval too.
class BoxShares {
 public:
  BoxShares(Interval box, Index bins) : box_(box) {
    if (!(box.high > -1 && box.low < static_cast<double>(bins) && std::isfinite(box.high - box.low))) return;
    bins_ = {static_cast<Index>(std::max(box.low, 0.0)),
             static_cast<Index>(std::min(box.high, bins - 1.0)) + 1};
  }

  Range bins() const { return bins_; }

  double operator[](Index bin) const {
    if (bins_.size() == 1) return 1;
    const double covered = bin == bins_.begin     ? bin + 1 - box_.low
                           : bin + 1 == bins_.end ? box_.high - bin
                                                  : 1;
    return covered / (box_.high - box_.low);
  }

 private:
  Interval box_;
  Range bins_;
};

/// The signed area of an outline to the left of any x, by Green's theorem.
class AreaBefore {
 public:
  AreaBefore(const Quad& x, const Quad& y) : x_(x), next_x_{x[1], x[2], x[3], x[0]} {
    const Quad next_y{y[1], y[2], y[3], y[0]};
    for (int k = 0; k < 4; ++k) {
      const double run = next_x_[k] - x[k];
      y_[k] = y[k] - y[0];
      half_slope_[k] = (next_y[k] - y[k]) / (run != 0 ? 2 * run : 1);
    }
  }

  double operator()(double limit) const {
    Quad parts;
    for (int k = 0; k < 4; ++k) {
      const double from = std::min(x_[k], limit);
      const double to = std::min(next_x_[k], limit);
      parts[k] = (to - from) * (y_[k] + half_slope_[k] * ((from - x_[k]) + (to - x_[k])));
    }
    return (parts[0] + parts[2]) + (parts[1] + parts[3]);
  }

 private:
  Quad x_;
  Quad next_x_;
  Quad y_{};
  Quad half_slope_{};
};

/// Calls add(bin, weight) with the shares of an outline's area. A pixel that is partly in range counts in
/// full.
template <class Add>
void share_outline(const Quad& x, const Quad& y, Index bins, Add&& add) {
  const Interval span = span_of(x);
  if (!(span.high >= 0 && span.low < static_cast<double>(bins) && std::isfinite(mean_of(x)))) return;
  const auto first = static_cast<Index>(std::max(span.low, 0.0));
  const auto last = static_cast<Index>(std::min(span.high, bins - 1.0));
  if (first == last) return add(first, 1.0);

  const AreaBefore area_before(x, y);
  double before = span.low < 0 ? area_before(0) : 0;
  const double end = area_before(last + 1.0);
  const double scale = 1 / (end - before);
  if (!std::isfinite(scale)) {  // Rounding has left the outline no area.
    const BoxShares shares(span, bins);
    for (Index bin = first; bin <= last; ++bin) add(bin, shares[bin]);
    return;
  }
  for (Index bin = first; bin < last; ++bin) {
    const double after = area_before(bin + 1.0);
    add(bin, (after - before) * scale);
    before = after;
  }
  add(last, (end - before) * scale);
}

/// An outline's shares of the cells of a map. Within a column each edge is taken to be level, at its mean
/// height, which is close to clipping the polygon and is what pyFAI does.
class CellShares {
 public:
  /// The corners must lie within the map. An outline without area gets no cell, unless it is that of a pixel
  /// `at_beam`, whose corners may all be equally far from it: that one is spread over its bounding box.
  void compute(const Quad& x, const Quad& y, bool at_beam);

  Range columns() const { return columns_; }
  Range rows() const { return rows_; }
  double operator()(Index column, Index row) const {
    return areas_[(column - columns_.begin) * rows_.size() + (row - rows_.begin)] * scale_;
  }

 private:
  void spread_over_box(const Quad& x, const Quad& y);
  void add_edge(double x0, double y0, double x1, double y1);

  Range columns_;
  Range rows_;
  std::vector<double> areas_;
  double scale_ = 1;
};

}  // namespace ringfold::matrix
