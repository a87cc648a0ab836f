// Pseudo-Voigt peaks on a straight line, fitted by least squares.
#pragma once

#include <array>
#include <memory>

#include "compute/steps/curve.hpp"
#include "compute/steps/peak.hpp"

namespace ringfold::steps {

inline constexpr Index most_peaks = 10;

/// Stored in results, so the values never change.
enum class FitStatus {
  good = 0,
  too_few_bins = 1,
  no_peak = 2,  ///< Nothing stands five standard errors above the line.
  not_converged = 3,
  at_limit = 4,       ///< The peak is narrower than a bin, wider than the range, or centred outside it.
  peaks_missing = 5,  ///< Some of several peaks are absent or at a limit. The others are good.
};

inline constexpr const char* fit_status_meaning =
    "0 good, 1 too few bins, 2 no peak, 3 not converged, 4 centre or width at a limit, 5 some peaks missing";

struct FittedPeak {
  Peak value{missing, missing, missing, missing};
  Peak error{missing, missing, missing, missing};
  double height_error = missing;
};

/// What was not found is NaN.
struct PeakFit {
  FitStatus status = FitStatus::no_peak;
  double chi2 = missing;
  double reduced_chi2 = missing;
  double background = missing;  ///< At the middle.
  double slope = missing;
  std::array<FittedPeak, most_peaks> peaks{};
};

Index fewest_bins_to_fit(Index peaks);

/// Holds the working memory of one fit at a time.
class PeakFitter {
 public:
  PeakFitter();
  PeakFitter(PeakFitter&&) noexcept;
  PeakFitter& operator=(PeakFitter&&) noexcept;
  ~PeakFitter();

  /// One peak for each of the rising `centres`, which need only be rough. Bins weigh 1 / sigma^2, and the
  /// errors allow for the curve's correlation. Without sigma, bins weigh the same and the residual gives the
  /// errors.
  PeakFit fit(const Curve& curve, double middle, std::span<const double> centres);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::steps
