// A split pixel brings the same noise to each of its bins. The matrix tells how much that correlates them:
// the sum over the pixels of w(a) w(b), divided by the roots of the sums of w(a)^2 and of w(b)^2. This holds
// while the pixels of neighbouring bins have like variances, and so needs no frame.
#pragma once

#include <cstdint>
#include <vector>

#include "compute/matrix/slab.hpp"

namespace ringfold::steps {

/// Along the last axis of one output.
struct Correlation {
  /// [lag - 1][bin]: of a bin with the one `lag` further on. It has at least one lag, or is empty if unknown.
  std::vector<float> values;

  void fields(auto& visit) { visit(values); }
};

/// The sums are whole numbers, so it does not matter who adds which slab, nor in which order.
struct CorrelationSums {
  static constexpr Index most_lags = 32;

  std::vector<std::int64_t> products;  ///< [lag][bin], from lag 0 up to the longest that has occurred.

  Index slabs = 0;  ///< That were added.

  /// `shape` is the output's.
  void add(const matrix::Columns& slab, const std::vector<Index>& shape);
  void add(const CorrelationSums& other);
  /// Every node builds the whole matrix, so each of its `slab_count` slabs may have been added several times.
  Correlation finish(const std::vector<Index>& shape, Index slab_count) const;

  void fields(auto& visit) { visit(products, slabs); }
};

}  // namespace ringfold::steps
