#include "compute/matrix/weights.hpp"

#include <numeric>

namespace ringfold::matrix {
namespace {

Range cells_under(const Quad& quad) {
  const Interval span = span_of(quad);
  return {static_cast<Index>(span.low), static_cast<Index>(span.high) + 1};
}

}  // namespace

void CellShares::add_edge(double x0, double y0, double x1, double y1) {
  if (x0 == x1) return;
  const double half_slope = (y1 - y0) / (2 * (x1 - x0));
  const Index height = rows_.size();
  const auto last = static_cast<Index>(std::max(x0, x1));
  for (auto column = static_cast<Index>(std::min(x0, x1)); column <= last; ++column) {
    const double from = std::min(std::max<double>(x0, column), column + 1.0);
    const double to = std::min(std::max<double>(x1, column), column + 1.0);
    const double level = y0 - rows_.begin + half_slope * ((from - x0) + (to - x0));
    double* cells = areas_.data() + (column - columns_.begin) * height;
    for (Index row = 0; row < height; ++row)
      cells[row] += (to - from) * std::min(std::max(level - row, 0.0), 1.0);
  }
}

void CellShares::spread_over_box(const Quad& x, const Quad& y) {
  const BoxShares across(span_of(x), columns_.end);
  const BoxShares down(span_of(y), rows_.end);
  auto cell = areas_.begin();
  for (Index column = columns_.begin; column < columns_.end; ++column) {
    for (Index row = rows_.begin; row < rows_.end; ++row) *cell++ = across[column] * down[row];
  }
  scale_ = 1;
}

void CellShares::compute(const Quad& x, const Quad& y, bool at_beam) {
  columns_ = cells_under(x);
  rows_ = cells_under(y);
  const Index cells = columns_.size() * rows_.size();
  if (std::ssize(areas_) < cells) areas_.resize(cells);
  if (cells == 1) {
    areas_[0] = scale_ = 1;
    return;
  }
  std::fill_n(areas_.begin(), cells, 0);
  for (int k = 0; k < 4; ++k) add_edge(x[k], y[k], x[(k + 1) % 4], y[(k + 1) % 4]);
  const double total = std::accumulate(areas_.begin(), areas_.begin() + cells, 0.0);
  if (at_beam && std::abs(total) <= 1e-5 * span_of(x).high * rows_.size()) return spread_over_box(x, y);
  // The edges of an outline that was squashed flat against the border cancel, but for rounding.
  constexpr double noise = 1e-13;
  if (std::abs(total) <= noise * static_cast<double>(cells)) columns_.end = columns_.begin;
  scale_ = 1 / total;
  for (Index k = 0; k < cells; ++k) {
    if (std::abs(areas_[k]) <= noise) areas_[k] = 0;
  }
}

}  // namespace ringfold::matrix
