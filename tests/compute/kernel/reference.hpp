// The kernel's job, written to be read: one frame, one output, scalar doubles.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "compute/matrix/slab.hpp"

namespace ringfold::kernel::reference {

struct Pixel {
  double signal;
  double normalization;
  double weight;
  double variance;
};

struct Bin {
  double signal = 0;
  double normalization = 0;
  double count = 0;
  double variance = 0;
  double squares = 0;
  double magnitude = 0;  ///< Of the signal's terms: the scale of its rounding error.
};

inline Bin sum(const std::vector<Pixel>& pixels, bool azimuthal) {
  Bin bin;
  for (const Pixel& p : pixels) {
    bin.signal += p.weight * p.signal;
    bin.normalization += p.weight * p.normalization;
    bin.count += p.weight;
    bin.squares += std::pow(p.weight * p.normalization, 2);
    bin.magnitude += std::abs(p.weight * p.signal);
  }
  for (const Pixel& p : pixels) {
    const double distance = p.signal / p.normalization - bin.signal / bin.normalization;
    bin.variance +=
        azimuthal ? std::pow(p.weight * p.normalization * distance, 2) : p.weight * p.weight * p.variance;
  }
  return bin;
}

inline void clip(std::vector<Pixel>& pixels, const matrix::OutputRule& rule) {
  for (Index pass = 0; pass < rule.clip_iterations; ++pass) {
    const Bin bin =
        sum(pixels, rule.error_model != ErrorModel::poisson && rule.error_model != ErrorModel::variance);
    const double chauvenet =
        std::sqrt(2 * std::log(std::max(bin.count, 3.0) / std::sqrt(2 * std::numbers::pi)));
    const double limit = std::max(rule.clip_threshold, chauvenet) * std::sqrt(bin.variance / bin.squares);
    std::erase_if(pixels, [&](const Pixel& p) {
      return std::abs(p.signal / p.normalization - bin.signal / bin.normalization) > limit;
    });
  }
}

inline void keep_quantiles(std::vector<Pixel>& pixels, const matrix::OutputRule& rule) {
  std::stable_sort(pixels.begin(), pixels.end(), [](const Pixel& a, const Pixel& b) {
    return static_cast<float>(a.signal / a.normalization) < static_cast<float>(b.signal / b.normalization);
  });
  const double total = sum(pixels, false).normalization;
  const double low = rule.quantile_low * total;
  const double high = rule.quantile_high * total;
  std::vector<Pixel> kept;
  double end = 0;
  for (const Pixel& p : pixels) {
    const double begin = end;
    end += p.weight * p.normalization;
    if ((begin >= low && end <= high) || (begin <= low && end >= high)) kept.push_back(p);
  }
  pixels = kept;
}

/// `raw` holds the frame, with NaN for the invalid pixels.
inline std::vector<Bin> integrate(const std::vector<matrix::Slab>& slabs, std::size_t output,
                                  const matrix::OutputRule& rule, const std::vector<float>& raw) {
  std::vector<std::vector<Pixel>> members(rule.bins());
  for (std::size_t k = 0; k < slabs.size(); ++k) {
    const matrix::Columns& columns = slabs[k].outputs[output];
    for (Index i = 0; i < slabs[k].pixels; ++i) {
      const float value = raw[k * matrix::slab_pixels + i];
      if (std::isnan(value)) continue;
      const float signal = slabs[k].dark.empty() ? value : value - slabs[k].dark[i];
      const float poisson = std::max(value, rule.poisson_floor ? 1.0F : 0.0F);
      for (std::uint32_t e = columns.start[i]; e < columns.start[i + 1]; ++e) {
        members[columns.bin[e]].push_back({signal, columns.normalization[i], columns.weight[e],
                                           columns.variance.empty() ? poisson : columns.variance[i]});
      }
    }
  }
  std::vector<Bin> bins;
  for (std::vector<Pixel>& pixels : members) {
    if (rule.reducer == Reducer::sigma_clip) clip(pixels, rule);
    if (rule.reducer == Reducer::median) keep_quantiles(pixels, rule);
    bins.push_back(sum(pixels, rule.error_model == ErrorModel::azimuthal));
  }
  return bins;
}

}  // namespace ringfold::kernel::reference
