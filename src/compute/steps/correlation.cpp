#include "compute/steps/correlation.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::steps {
namespace {

Index bins_in(const std::vector<Index>& shape) { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }

}  // namespace

void CorrelationSums::add(const matrix::Columns& slab, const std::vector<Index>& shape) {
  constexpr float unit = 0x1p28F;
  ++slabs;
  const Index bins = bins_in(shape);
  for (std::size_t pixel = 0; pixel + 1 < slab.start.size(); ++pixel) {
    const std::uint32_t begin = slab.start[pixel];
    const std::uint32_t end = slab.start[pixel + 1];
    for (std::uint32_t one = begin; one < end; ++one) {
      const Index bin = slab.bin[one];
      const float weight = unit * slab.weight[one];
      for (std::uint32_t other = begin; other < end; ++other) {
        const Index lag = slab.bin[other] - bin;
        if (lag < 0 || lag > most_lags) continue;
        if (lag * bins >= std::ssize(products)) {
          if (bin % shape.back() + lag >= shape.back()) continue;  // It lies in the next sector.
          products.resize((lag + 1) * bins);
        }
        products[lag * bins + bin] += static_cast<std::int64_t>(weight * slab.weight[other]);
      }
    }
  }
}

void CorrelationSums::add(const CorrelationSums& other) {
  slabs += other.slabs;
  products.resize(std::max(products.size(), other.products.size()));
  for (std::size_t i = 0; i < other.products.size(); ++i) products[i] += other.products[i];
}

Correlation CorrelationSums::finish(const std::vector<Index>& shape, Index slab_count) const {
  const auto sum_at = [&, copies = slabs / slab_count](Index place) {
    const std::int64_t once = products[place] / copies;
    return static_cast<double>(once);
  };
  const Index bins = bins_in(shape);
  const Index lags = std::ssize(products) / bins - 1;
  Correlation correlation{std::vector<float>(std::max<Index>(lags, 1) * bins)};
  for (Index lag = 1; lag <= lags; ++lag) {
    for (Index bin = 0; bin < bins; ++bin) {
      if (bin % shape.back() + lag >= shape.back()) continue;
      const double scale = std::sqrt(sum_at(bin) * sum_at(bin + lag));
      if (scale == 0) continue;
      correlation.values[(lag - 1) * bins + bin] =
          static_cast<float>(std::clamp(sum_at(lag * bins + bin) / scale, -1.0, 1.0));
    }
  }
  return correlation;
}

}  // namespace ringfold::steps
