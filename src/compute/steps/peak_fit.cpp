#include "compute/steps/peak_fit.hpp"

#include <algorithm>
#include <bitset>
#include <optional>

#include "compute/codec/aligned.hpp"
#include "compute/steps/least_squares.hpp"
#include "compute/steps/peak_start.hpp"

namespace ringfold::steps {
namespace {

constexpr int most_iterations = 300;
/// A fit ends when the next step promises to lower chi^2 by less than this share.
constexpr double fit_tolerance = 1e-10;
/// Noise alone has a hump of three standard errors in one range of ten, and of five almost never.
constexpr double least_significance = 5;

Index first_of_peak(Index peak) { return line_parameters + peak * peak_parameters; }

/// The model at one set of parameters.
struct Trial {
  Vector parameters;
  codec::AlignedVector<double> columns;
  Square products;  ///< J'J, bordered by J'r, with chi^2 in the corner.

  Index count() const { return parameters.size(); }
  Index peaks() const { return (count() - line_parameters) / peak_parameters; }
  double chi2() const { return products(count(), count()); }
  double downhill(Index parameter) const { return products(parameter, count()); }
};

/// How far each parameter may move in one step.
struct StepLimits {
  Vector low;
  Vector high;
};

}  // namespace

class PeakFitter::State {
 public:
  PeakFit fit(const Curve& curve, double middle, std::span<const double> centres) {
    load(curve, middle);
    if (valid_ < fewest_bins_to_fit(std::ssize(centres))) return {.status = FitStatus::too_few_bins};
    centres_.assign(centres.begin(), centres.end());
    for (double& centre : centres_) centre -= middle;
    PeakFit best = fit_from(Start::searched);
    if (centres.size() > 1) {
      const PeakFit second = fit_from(Start::as_given);
      if (second.chi2 < best.chi2 * (1 - 1e-6) || (std::isnan(best.chi2) && !std::isnan(second.chi2)))
        best = second;
    }
    for (FittedPeak& peak : best.peaks) peak.value.center += middle;
    return best;
  }

 private:
  void load(const Curve& curve, double middle) {
    curve_ = curve;
    size_ = ceil_div(curve.size(), model_lanes) * model_lanes;
    for (auto* column : {&x_, &y_, &weight_}) column->assign(size_, 0);
    valid_ = 0;
    rounding_ = 0;
    for (Index i = 0; i < curve.size(); ++i) {
      x_[i] = curve.x[i] - middle;
      const double sigma = curve.sigma.empty() ? 1 : curve.sigma[i];
      if (std::isnan(curve.y[i]) || !(sigma > 0) || std::isinf(sigma)) continue;
      if (++valid_ == 1) span_.low = x_[i];
      span_.high = x_[i];
      y_[i] = curve.y[i];
      weight_[i] = 1 / sigma;
      const double last_place = 0x1p-24 * y_[i] * weight_[i];
      rounding_ += last_place * last_place;
    }
    widths_ = {curve.x[1] - curve.x[0], span_.high - span_.low};
  }

  PeakFit fit_from(Start start) {
    bridged_.assign(curve_.y.begin(), curve_.y.end());
    bridge_gaps(bridged_.data(), curve_.size());
    const std::vector<double> values =
        start_values(std::span(x_).first(curve_.size()), bridged_, centres_, start);
    now_.parameters = Eigen::Map<const Vector>(values.data(), std::ssize(values));
    for (Index peak = 0; peak < now_.peaks(); ++peak) {
      double* const own = &now_.parameters[first_of_peak(peak)];
      own[center_at] = std::clamp(own[center_at], span_.low, span_.high);
      own[fwhm_at] = std::min(own[fwhm_at], widths_.high);
    }
    while (now_.peaks() > 0) {
      const bool converged = minimise();
      std::optional<Index> absent = stray_peak();
      if (!absent) absent = absent_peak();
      if (!absent) return converged ? report() : PeakFit{.status = FitStatus::not_converged};
      double* const first = &now_.parameters[first_of_peak(*absent)];
      std::copy(first + peak_parameters, now_.parameters.data() + now_.count(), first);
      now_.parameters.conservativeResize(now_.count() - peak_parameters);
    }
    return {.status = FitStatus::no_peak};
  }

  void evaluate(Trial& trial) const {
    const Index columns = trial.count() + 1;
    trial.columns.resize(columns * size_);
    trial.products.resize(columns, columns);
    fill_model_columns({size_, x_.data(), y_.data(), weight_.data()},
                       {trial.parameters.data(), static_cast<std::size_t>(trial.count())},
                       trial.columns.data());
    multiply_columns(trial.columns.data(), trial.columns.data(), columns, size_, trial.products.data());
  }

  /// The parameters' bounds, narrowed so that no single step loses a peak.
  StepLimits limits() const {
    constexpr double any = std::numeric_limits<double>::infinity();
    StepLimits limits{Vector::Constant(now_.count(), -any), Vector::Constant(now_.count(), any)};
    for (Index first = line_parameters; first < now_.count(); first += peak_parameters) {
      const auto bound = [&](Index which, double low, double high) {
        limits.low[first + which] = low;
        limits.high[first + which] = high;
      };
      const double center = now_.parameters[first + center_at];
      const double fwhm = now_.parameters[first + fwhm_at];
      bound(area_at, now_.parameters[first + area_at] / 8, any);
      bound(center_at, std::max(span_.low, center - fwhm), std::min(span_.high, center + fwhm));
      bound(fwhm_at, std::max(widths_.low, fwhm / 2), std::min(widths_.high, fwhm * 2));
      bound(fraction_at, 0, 1);
    }
    return limits;
  }

  /// Sets the next parameters. One that would cross its limit stays on it, and the rest are solved again.
  bool propose(const Vector& damping) {
    const Index count = now_.count();
    const StepLimits limit = limits();
    const Vector& from = now_.parameters;
    Vector& to = next_.parameters = from;
    Square matrix = now_.products.topLeftCorner(count, count);
    matrix.diagonal() += damping;
    Vector downhill = now_.products.col(count).head(count);
    std::bitset<most_parameters> pinned;
    const auto pin = [&](Index which, double value) {
      to[which] = value;
      downhill -= matrix.col(which) * (value - from[which]);
      isolate(matrix, which);
      pinned.set(which);
    };
    for (Index i = 0; i < count; ++i) {
      if (from[i] == (now_.downhill(i) < 0 ? limit.low[i] : limit.high[i])) pin(i, from[i]);
    }
    while (true) {
      Vector step = downhill;
      if (!solve_symmetric(matrix, step)) return false;
      Index first_across = -1;
      double least_share = 2;
      for (Index i = 0; i < count; ++i) {
        if (pinned[i]) continue;
        to[i] = std::clamp(from[i] + step[i], limit.low[i], limit.high[i]);
        if (to[i] == from[i] + step[i] || (to[i] - from[i]) / step[i] >= least_share) continue;
        least_share = (to[i] - from[i]) / step[i];
        first_across = i;
      }
      if (first_across < 0) return true;
      pin(first_across, to[first_across]);
    }
  }

  /// By how much chi^2 would fall if the model were linear.
  double promised_gain() const {
    const Vector step = next_.parameters - now_.parameters;
    double gain = 0;
    for (Index i = 0; i < step.size(); ++i) {
      gain += step[i] * (2 * now_.downhill(i) - now_.products.col(i).head(step.size()).dot(step));
    }
    return gain;
  }

  /// Levenberg and Marquardt's method. Returns whether it converged.
  bool minimise() {
    evaluate(now_);
    Vector scale = Vector::Constant(now_.count(), std::numeric_limits<double>::min());
    double damping = 1e-3;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      scale = scale.cwiseMax(now_.products.diagonal().head(now_.count()));
      if (!propose(scale * damping)) {
        damping *= 10;
        continue;
      }
      const double promised = promised_gain();
      if (std::abs(promised) <= fit_tolerance * (now_.chi2() + rounding_)) return true;
      evaluate(next_);
      const double gain = now_.chi2() - next_.chi2();
      if (gain > 0) {
        now_.parameters = next_.parameters;
        now_.products = next_.products;
        now_.columns.swap(next_.columns);
      }
      if (!(gain > 0.25 * std::abs(promised))) {
        damping *= 5;
      } else if (gain > 0.75 * promised) {
        damping = std::max(damping / 10, 1e-12);
      }
    }
    return false;
  }

  double degrees_of_freedom() const { return static_cast<double>(valid_ - now_.count()); }

  bool is_at_limit(Index peak) const {
    const double* const own = &now_.parameters[first_of_peak(peak)];
    return own[center_at] == span_.low || own[center_at] == span_.high || own[fwhm_at] == widths_.low ||
           own[fwhm_at] == widths_.high;
  }

  /// J'RJ, where R holds the correlations of the bins.
  void find_noise() {
    const Index count = now_.count();
    noise_ = now_.products.topLeftCorner(count, count);
    if (curve_.lags == 0) return;
    codec::AlignedVector<double>& shifted = next_.columns;
    shifted.assign(count * size_, 0);
    for (Index lag = 1; lag <= curve_.lags; ++lag) {
      const float* const correlation = curve_.correlation_at(lag);
      for (Index first = 0; first < count * size_; first += size_) {
        for (Index i = 0; i + lag < curve_.size(); ++i) {
          shifted[first + i] += correlation[i] * now_.columns[first + i + lag];
        }
      }
    }
    Square shared(count, count);
    multiply_columns(now_.columns.data(), shifted.data(), count, size_, shared.data());
    noise_ += shared + shared.transpose();
  }

  /// Of a fitted value that changes by `response` . J'dy when the data change by dy.
  double variance_of(const Vector& response) const {
    double variance = 0;
    for (Index i = 0; i < response.size(); ++i) variance += response[i] * noise_.col(i).dot(response);
    return variance;
  }

  /// The factor on variances when we ask whether a peak is there. It distrusts errors that the residual
  /// exceeds, and where the correlation is unknown it takes that from the residual too.
  double caution() const {
    const double chi2 = now_.chi2() + rounding_;
    const double scatter = chi2 / degrees_of_freedom();
    if (curve_.lags > 0) return std::max(scatter, 1.0);
    const double* const residuals = &now_.columns[now_.count() * size_];
    double neighbours = 0;
    for (Index i = 1; i < curve_.size(); ++i) neighbours += residuals[i - 1] * residuals[i];
    const double correlation = std::clamp(neighbours / chi2, 0.0, 0.7);
    const double bins_as_one = (1 + correlation) / (1 - correlation);
    // A scatter that is judged from few independent bins follows Student's t, which has longer tails.
    const double independent =
        std::max(degrees_of_freedom() / bins_as_one, std::min(degrees_of_freedom(), 6.0));
    const double widening = 1 + (least_significance * least_significance + 1) / (4 * independent);
    return bins_as_one * std::max(scatter * widening * widening, curve_.sigma.empty() ? 0.0 : 1.0);
  }

  /// Where one of two separate peaks is absent, its model may move onto the other and mend that one's shape.
  /// This finds the smaller of two that coincide although their given centres lie well apart.
  std::optional<Index> stray_peak() const {
    double least_gap = std::numeric_limits<double>::infinity();
    for (std::size_t i = 1; i < centres_.size(); ++i)
      least_gap = std::min(least_gap, centres_[i] - centres_[i - 1]);
    for (Index one = 0; one < now_.peaks(); ++one) {
      for (Index other = 0; other < one; ++other) {
        const double* const a = &now_.parameters[first_of_peak(one)];
        const double* const b = &now_.parameters[first_of_peak(other)];
        const auto [narrow, wide] = std::minmax(a[fwhm_at], b[fwhm_at]);
        const double apart = std::abs(a[center_at] - b[center_at]);
        if (2 * apart < std::min(wide, least_gap) && narrow < least_gap)
          return a[area_at] < b[area_at] ? one : other;
      }
    }
    return std::nullopt;
  }

  /// The least significant peak, unless all are significant. A peak is judged with its own shape fixed.
  std::optional<Index> absent_peak() {
    inverse_ = now_.products.topLeftCorner(now_.count(), now_.count());
    for (Index peak = 0; peak < now_.peaks(); ++peak) {
      if (!is_at_limit(peak)) continue;
      for (const Index which : {center_at, fwhm_at, fraction_at})
        isolate(inverse_, first_of_peak(peak) + which);
    }
    const bool is_regular = invert_symmetric(inverse_);
    find_noise();
    std::optional<Index> weakest;
    double least = is_regular ? least_significance * least_significance * caution()
                              : std::numeric_limits<double>::infinity();
    for (Index peak = 0; peak < now_.peaks(); ++peak) {
      const Index first = first_of_peak(peak);
      double variance = 1 / now_.products(first + area_at, first + area_at);
      if (is_regular) {
        Square fixed = inverse_;
        for (const Index which : {center_at, fwhm_at, fraction_at}) hold_fixed(fixed, first + which);
        variance = variance_of(fixed.col(first + area_at));
      }
      const double area = now_.parameters[first + area_at];
      const double significance = variance > 0 ? area * area / variance : 0;
      if (significance > least) continue;
      least = significance;
      weakest = peak;
    }
    return weakest;
  }

  /// `bounded` is the inverse with each fraction fixed that lies at 0 or 1.
  FittedPeak describe(Index peak, const Square& bounded) const {
    const double scale = curve_.sigma.empty() ? (now_.chi2() + rounding_) / degrees_of_freedom() : 1;
    const auto error = [&](const Vector& response) { return std::sqrt(scale * variance_of(response)); };
    const Index first = first_of_peak(peak);
    const auto response = [&](Index which) { return bounded.col(first + which); };
    const double* const own = &now_.parameters[first];
    const Peak value{own[center_at], own[fwhm_at], own[area_at], own[fraction_at]};
    const double height = height_of(value);
    const double per_fraction = value.area / value.fwhm * (lorentzian_height - gaussian_height);
    const bool is_bounded = value.fraction == 0 || value.fraction == 1;
    return {value,
            {error(response(center_at)), error(response(fwhm_at)), error(response(area_at)),
             error((is_bounded ? inverse_ : bounded).col(first + fraction_at))},
            error(response(area_at) * (height / value.area) - response(fwhm_at) * (height / value.fwhm) +
                  response(fraction_at) * per_fraction)};
  }

  PeakFit report() const {
    Square bounded = inverse_;
    for (Index at = line_parameters + fraction_at; at < now_.count(); at += peak_parameters) {
      if (now_.parameters[at] == 0 || now_.parameters[at] == 1) hold_fixed(bounded, at);
    }
    std::vector<FittedPeak> found;
    for (Index peak = 0; peak < now_.peaks(); ++peak) {
      if (!is_at_limit(peak)) found.push_back(describe(peak, bounded));
    }
    if (found.empty()) return {.status = FitStatus::at_limit};
    std::sort(found.begin(), found.end(),
              [](const FittedPeak& a, const FittedPeak& b) { return a.value.center < b.value.center; });
    PeakFit fit{found.size() == centres_.size() ? FitStatus::good : FitStatus::peaks_missing, now_.chi2(),
                now_.chi2() / degrees_of_freedom(), now_.parameters[0], now_.parameters[1]};
    // The peaks keep their order, and each takes the place of the nearest centre that this allows.
    std::size_t place = 0;
    for (std::size_t i = 0; i < found.size(); ++i, ++place) {
      const std::size_t last = centres_.size() - (found.size() - i);
      while (place < last && found[i].value.center > (centres_[place] + centres_[place + 1]) / 2) ++place;
      fit.peaks.at(place) = found[i];
    }
    return fit;
  }

  Curve curve_;
  Index size_ = 0;
  Index valid_ = 0;
  codec::AlignedVector<double> x_;  ///< From the middle, as are span_ and centres_.
  codec::AlignedVector<double> y_;
  codec::AlignedVector<double> weight_;
  double rounding_ = 0;  ///< The chi^2 that float32 alone would cause.
  Interval span_;
  Interval widths_;
  std::vector<double> centres_;
  std::vector<double> bridged_;
  Trial now_;
  Trial next_;
  Square inverse_;  ///< Of J'J. absent_peak() sets this and noise_.
  Square noise_;
};

Index fewest_bins_to_fit(Index peaks) { return first_of_peak(peaks) + 2; }

PeakFitter::PeakFitter() : state_(std::make_unique<State>()) {}
PeakFitter::PeakFitter(PeakFitter&&) noexcept = default;
PeakFitter& PeakFitter::operator=(PeakFitter&&) noexcept = default;
PeakFitter::~PeakFitter() = default;

PeakFit PeakFitter::fit(const Curve& curve, double middle, std::span<const double> centres) {
  return state_->fit(curve, middle, centres);
}

}  // namespace ringfold::steps
