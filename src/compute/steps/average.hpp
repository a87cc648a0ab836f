// The mean of repeated rows, and which of them do not belong.
#pragma once

#include <span>
#include <vector>

#include "compute/steps/curve.hpp"

namespace ringfold::steps {

/// One row. An empty bin is NaN.
struct MeanRow {
  std::vector<double> intensity;
  std::vector<double> variance;  ///< Empty where the rows have no errors.

  void fields(auto& visit) { visit(intensity, variance); }
};

/// All rows weigh the same. A bin's mean is over the rows in which it is not empty.
class RowAverage {
 public:
  RowAverage(Index bins, EmptyBins empty);

  /// `errors` is empty where there are none.
  void add(std::span<const float> intensity, std::span<const float> errors);
  MeanRow mean() const;

  /// The mean over the bins of a row's squared distance from the mean. With errors, each is divided by the
  /// variance that a single row has there.
  double distance(std::span<const float> intensity, std::span<const float> errors) const;

 private:
  struct Bin {
    double count = 0;
    double sum = 0;
    double variances = 0;
  };

  std::vector<Bin> bins_;
  EmptyBins empty_;
};

/// The chance that a set without outliers loses a row.
inline constexpr double outlier_significance = 0.001;

/// The places of the distances that are too large, by the generalised extreme Studentised deviate test
/// (Rosner, Technometrics 25 (1983) 165). It is given their cube roots, which are nearly normal (Wilson and
/// Hilferty, PNAS 17 (1931) 684). Fewer than half can be outliers.
std::vector<Index> find_outliers(std::span<const double> distances);

/// The chance that Student's t exceeds `t`, which is not negative.
double student_tail(double t, Index degrees_of_freedom);

}  // namespace ringfold::steps
