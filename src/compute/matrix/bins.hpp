// Even bins along one axis, in the quantity's own units.
#pragma once

#include <cmath>

#include "compute/matrix/plan.hpp"

namespace ringfold::matrix {

struct Bins {
  Interval range;
  Index count = 1;
  double width = 1;

  Bins() = default;
  /// Bins are half-open, so they reach a little past the range to hold a pixel at its very end.
  Bins(Interval spanned, Index bins) : range(spanned), count(bins) {
    constexpr double stretch = 1 + 0x1p-23;
    width = ((range.high > 0 ? range.high * stretch : range.high / stretch) - range.low) / count;
  }

  /// In bins from the start of the range.
  double place(double value) const { return (value - range.low) / width; }
};

}  // namespace ringfold::matrix
