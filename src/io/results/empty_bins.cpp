#include "io/results/empty_bins.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::results {

EmptyBins::EmptyBins(const Result& result) : result_(result), witness_(result.find("sum_normalization")) {
  if (witness_ == nullptr) witness_ = result.find("I_errors");
  if (witness_ != nullptr) return;
  const Column& intensity = result.columns()[0];
  may_be_empty_.assign(intensity.elements(), true);
  if (result.rows_move()) return;  // Other rows tell nothing about this one.
  // A bin that holds pixels shows it sooner or later, however sparse the frames are.
  const Index most_rows = std::clamp<Index>((Index{256} << 20) / intensity.bytes(), 1, 1000);
  std::vector<Index> sample;
  for (Index row = 0; row < result.rows(); row += ceil_div(result.rows(), most_rows)) sample.push_back(row);
  result.for_each_row(intensity, sample, [&](Index, std::span<const double> values) {
    for (std::size_t bin = 0; bin < values.size(); ++bin) {
      if (std::isfinite(values[bin]) && !has_empty_value(values[bin])) may_be_empty_[bin] = false;
    }
  });
}

std::vector<bool> EmptyBins::of(Index row, std::span<const double> intensity) const {
  const std::vector<double> witness =
      witness_ != nullptr ? result_.row(*witness_, row) : std::vector<double>{};
  std::vector<bool> empty(intensity.size());
  for (std::size_t bin = 0; bin < empty.size(); ++bin) {
    const bool may_be_empty = witness.empty() ? may_be_empty_[bin] || result_.pattern().empty != 0
                                              : witness.at(bin) == 0 || has_empty_value(witness[bin]);
    empty[bin] = !std::isfinite(intensity[bin]) || (has_empty_value(intensity[bin]) && may_be_empty);
  }
  return empty;
}

}  // namespace ringfold::results
