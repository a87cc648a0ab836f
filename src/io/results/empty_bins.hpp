// Tells the bins that hold no pixels from those that counted nothing. By default, both are stored as zero.
#pragma once

#include <span>
#include <vector>

#include "io/results/result.hpp"

namespace ringfold::results {

class EmptyBins {
 public:
  /// Borrows the result.
  explicit EmptyBins(const Result& result);

  /// True as well where the intensity is not a number.
  std::vector<bool> of(Index row, std::span<const double> intensity) const;
  bool has_empty_value(double value) const { return value == static_cast<float>(result_.pattern().empty); }

 private:
  const Result& result_;
  const Column* witness_;  ///< A column that is zero only in an empty bin, or null.
  std::vector<bool> may_be_empty_;
};

}  // namespace ringfold::results
