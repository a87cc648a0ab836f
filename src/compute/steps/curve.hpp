// A pattern, or a part of one, as the steps see it.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "base/types.hpp"

namespace ringfold::steps {

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Tells a bin without pixels from a measured one.
struct EmptyBins {
  float value = 0;
  bool has_errors = false;

  bool holds(float intensity, float error) const {
    return !std::isfinite(intensity) || (intensity == value && (!has_errors || error == value));
  }
  /// For sums over rows. Without errors, a 0 may be a bin that counted nothing, which must take part.
  bool surely_holds(float intensity, float error) const {
    return holds(intensity, error) && (has_errors || intensity != 0);
  }
};

struct Curve {
  std::span<const double> x;      ///< Rising in even steps.
  std::span<const double> y;      ///< NaN in an empty bin.
  std::span<const double> sigma;  ///< Empty where there are no errors.
  /// The correlation of bin i with bin i + k is correlation[(k - 1) x stride + i], for k up to `lags`.
  const float* correlation = nullptr;
  Index lags = 0;
  Index stride = 0;

  Index size() const { return std::ssize(x); }
  const float* correlation_at(Index lag) const { return correlation + (lag - 1) * stride; }
  Curve part(Range bins) const {
    const auto cut = [&](std::span<const double> all) {
      return all.empty() ? all : all.subspan(bins.begin, bins.size());
    };
    return {cut(x), cut(y), cut(sigma), lags > 0 ? correlation + bins.begin : nullptr, lags, stride};
  }
};

/// Replaces each NaN among `count` values, `stride` apart, from a straight line between its neighbours, and
/// at the ends by the nearest value. Returns false, and changes nothing, where all are NaN.
template <class T>
bool bridge_gaps(T* values, Index count, Index stride = 1) {
  Index last = -1;
  for (Index i = 0; i < count; ++i) {
    const T here = values[i * stride];
    if (std::isnan(here)) continue;
    for (Index gap = last + 1; gap < i; ++gap) {
      const T before = last < 0 ? here : values[last * stride];
      values[gap * stride] = before + (here - before) * static_cast<T>(gap - last) / static_cast<T>(i - last);
    }
    last = i;
  }
  for (Index gap = last + 1; last >= 0 && gap < count; ++gap) values[gap * stride] = values[last * stride];
  return last >= 0;
}

}  // namespace ringfold::steps
