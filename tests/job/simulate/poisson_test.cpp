#include "job/simulate/poisson.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

namespace ringfold::simulate {
namespace {

std::vector<std::uint32_t> draw(const std::vector<float>& means, Index frame, std::uint32_t offset = 0) {
  std::vector<std::uint32_t> counts(means.size());
  PoissonImage(means).draw(1, frame, offset, PixelType::u32, std::as_writable_bytes(std::span(counts)));
  return counts;
}

TEST(PoissonImage, CountsFollowTheDistribution) {
  constexpr Index samples = 200'001;
  for (const double mean : {0.004, 0.7, 12.0}) {
    std::map<std::uint32_t, double> seen;
    for (const std::uint32_t count : draw(std::vector<float>(samples, mean), 0)) ++seen[count];
    double expected = samples * std::exp(-mean);
    for (std::uint32_t count = 0; count < 60; expected *= mean / ++count) {
      EXPECT_NEAR(seen[count], expected, 5 * std::sqrt(expected) + 1) << count << " of " << mean;
    }
  }
}

TEST(PoissonImage, APixelsVarianceOverFramesIsItsMean) {
  for (const double mean : {100.0, 3000.0, PoissonImage::largest_mean}) {
    const std::vector<float> means(200'000, mean);
    const auto first = draw(means, 0);
    const auto second = draw(means, 1);
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < means.size(); ++i) {
      sum += first[i];
      squares += std::pow(static_cast<double>(first[i]) - second[i], 2) / 2;
    }
    EXPECT_NEAR(sum / means.size() / mean, 1, 1e-3);
    EXPECT_NEAR(squares / means.size() / mean, 1, 0.02);
  }
}

TEST(PoissonImage, GapsAreAllOnesWhateverTheOffset) {
  EXPECT_EQ(draw({0, NAN, 0}, 0, 7), (std::vector<std::uint32_t>{7, 0xffffffff, 7}));
}

}  // namespace
}  // namespace ringfold::simulate
