#include "compute/kernel/robust_bin.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace ringfold::kernel {
namespace {

BinSums clip(const matrix::OutputRule& rule, Samples& samples) {
  const bool by_own_variance =
      rule.error_model == ErrorModel::poisson || rule.error_model == ErrorModel::variance;
  const ErrorModel model = by_own_variance ? rule.error_model : ErrorModel::azimuthal;
  Survivors left = sum_within(samples, {}, model);
  for (Index pass = 0; pass < rule.clip_iterations && left.sums.normalization != 0; ++pass) {
    const BinSums& sums = left.sums;
    const double mean = sums.signal / sums.normalization;
    const double chauvenet =
        std::sqrt(2 * std::log(std::max(sums.count, 3.0) / std::sqrt(2 * std::numbers::pi)));
    const double deviation = std::sqrt(sums.signal_variance(model) / sums.squares);
    // In a bin of equal values the deviation is 0 or rounding noise, and so is each distance from the mean.
    const double reach =
        std::max(std::max(rule.clip_threshold, chauvenet) * deviation, 1e-7 * std::abs(mean));
    const Index before = left.count;
    left = sum_within(samples, {mean, reach}, model);
    if (left.count == before) break;
  }
  return rule.error_model == ErrorModel::hybrid ? sum_within(samples, {}, rule.error_model).sums : left.sums;
}

/// Unsigned integers that sort as the floats do.
std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);  // -0 becomes +0.
  return (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
}

}  // namespace

BinSums RobustBin::reduce(const matrix::OutputRule& rule, Samples& samples) {
  if (rule.reducer == Reducer::sigma_clip) return clip(rule, samples);
  keep_quantiles(rule, samples);
  return sum_within(samples, {}, rule.error_model).sums;
}

void RobustBin::keep_quantiles(const matrix::OutputRule& rule, Samples& samples) {
  ranked_.resize(samples.count);
  std::size_t valid = 0;
  double total = 0;
  for (Index i = 0; i < samples.count; ++i) {
    if (samples.weight[i] == 0) continue;
    const double share = double{samples.weight[i]} * samples.normalization[i];
    ranked_[valid++] = {std::uint64_t{ordered_bits(samples.signal[i] / samples.normalization[i])} << 32 | i,
                        share};
    total += share;
  }
  ranked_.resize(valid);
  if (valid == 0) return;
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
  for (const Ranked& sample : ranked_) {
    const int kept = int{sample.key >= lowest} & int{sample.key <= highest};
    samples.weight[sample.key & 0xFFFFFFFF] *= static_cast<float>(kept);
  }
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
