#include "kernel/robust_bin.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace ringfold::kernel {
namespace {

using matrix::ErrorModel;

BinSums sum_samples(std::span<const Sample> samples, ErrorModel model) {
  BinSums sums;
  for (const Sample& sample : samples) {
    const double weight = sample.weight;
    const double signal = weight * sample.signal;
    const double share = weight * sample.normalization;
    const double variance =
        model == ErrorModel::azimuthal ? signal * signal : weight * weight * sample.variance;
    sums += {signal, share, weight, variance, signal * share, share * share};
  }
  return sums;
}

template <class Predicate>
std::span<Sample> keep_if(std::span<Sample> samples, Predicate keep) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample sample = samples[i];
    samples[kept] = sample;
    kept += static_cast<std::size_t>(keep(sample, i));
  }
  return samples.first(kept);
}

BinSums clip(const matrix::OutputRule& rule, std::span<Sample> samples) {
  const bool by_own_variance =
      rule.error_model == ErrorModel::poisson || rule.error_model == ErrorModel::variance;
  const ErrorModel model = by_own_variance ? rule.error_model : ErrorModel::azimuthal;
  BinSums sums = sum_samples(samples, model);
  for (Index pass = 0; pass < rule.clip_iterations && sums.normalization != 0; ++pass) {
    const double mean = sums.signal / sums.normalization;
    const double chauvenet =
        std::sqrt(2 * std::log(std::max(sums.count, 3.0) / std::sqrt(2 * std::numbers::pi)));
    const double deviation = std::sqrt(sums.signal_variance(model) / sums.squares);
    // In a bin of equal values the deviation is 0 or rounding noise, and so is each distance from the mean.
    const double limit =
        std::max(std::max(rule.clip_threshold, chauvenet) * deviation, 1e-7 * std::abs(mean));
    const std::size_t before = samples.size();
    samples = keep_if(samples, [&](const Sample& sample, std::size_t /*place*/) {
      return std::abs(sample.signal - mean * sample.normalization) <= limit * std::abs(sample.normalization);
    });
    if (samples.size() == before) break;
    sums = sum_samples(samples, model);
  }
  return rule.error_model == ErrorModel::hybrid ? sum_samples(samples, rule.error_model) : sums;
}

/// Unsigned integers that sort as the floats do.
std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);  // -0 becomes +0.
  return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

}  // namespace

BinSums RobustBin::reduce(const matrix::OutputRule& rule, std::span<Sample> samples) {
  if (samples.empty()) return {};
  if (rule.reducer == matrix::Reducer::sigma_clip) return clip(rule, samples);
  return sum_samples(keep_quantiles(rule, samples), rule.error_model);
}

std::span<Sample> RobustBin::keep_quantiles(const matrix::OutputRule& rule, std::span<Sample> samples) {
  ranked_.resize(samples.size());
  double total = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    ranked_[i] = {std::uint64_t{ordered_bits(sample.signal / sample.normalization)} << 32 | i,
                  double{sample.weight} * sample.normalization};
    total += ranked_[i].share;
  }
  if (total < 0) {  // A negative normalisation factor.
    for (Ranked& sample : ranked_) sample.share = -sample.share;
    total = -total;
  }
  const double low = rule.quantile_low * total;
  const double high = rule.quantile_high * total;
  const Crossing first = find_crossing(low);
  const Crossing last =
      first.end > high ? first : find_crossing(std::nextafter(high, std::numeric_limits<double>::infinity()));

  // Whatever lies between the two is inside the quantiles. The two count if they are inside too, or hold
  // both. The slack is for the ends, whose cumulative sums were taken in another order than the total.
  const double slack = 1e-12 * total;
  const auto counts = [&](const Crossing& sample) {
    return (sample.begin >= low - slack && sample.end <= high + slack) ||
           (sample.begin <= low + slack && sample.end >= high - slack);
  };
  const std::uint64_t lowest = first.key + (counts(first) ? 0 : 1);
  const std::uint64_t highest = last.key - (counts(last) ? 0 : 1);
  return keep_if(samples, [&](const Sample& /*sample*/, std::size_t place) {
    return ranked_[place].key >= lowest && ranked_[place].key <= highest;
  });
}

RobustBin::Crossing RobustBin::find_crossing(double target) {
  // A radix selection: only the bucket in which the target falls is looked at again, and in the end sorted.
  constexpr int bucket_bits = 8;
  constexpr std::size_t worth_sorting = 32;
  candidates_.resize(ranked_.size());
  std::span<const Ranked> left = ranked_;
  double before = 0;
  while (left.size() > worth_sorting) {
    std::uint64_t lowest = left[0].key;
    std::uint64_t highest = lowest;
    for (const Ranked& sample : left) {
      lowest = std::min(lowest, sample.key);
      highest = std::max(highest, sample.key);
    }
    const int shift = std::max(static_cast<int>(std::bit_width(highest - lowest)) - bucket_bits, 0);
    std::array<double, 1 << bucket_bits> shares{};
    for (const Ranked& sample : left) shares[(sample.key - lowest) >> shift] += sample.share;
    std::uint64_t bucket = 0;
    for (; bucket < (highest - lowest) >> shift && before + shares[bucket] < target; ++bucket) {
      before += shares[bucket];
    }
    std::size_t kept = 0;
    for (const Ranked sample : left) {
      candidates_[kept] = sample;
      kept += static_cast<std::size_t>((sample.key - lowest) >> shift == bucket);
    }
    left = std::span(candidates_).first(kept);
  }
  std::array<Ranked, worth_sorting> sorted{};
  const auto end = std::partial_sort_copy(left.begin(), left.end(), sorted.begin(), sorted.end(),
                                          [](const Ranked& a, const Ranked& b) { return a.key < b.key; });
  auto found = sorted.begin();
  for (; found + 1 < end && before + found->share < target; ++found) before += found->share;
  return {found->key, before, before + found->share};
}

}  // namespace ringfold::kernel
