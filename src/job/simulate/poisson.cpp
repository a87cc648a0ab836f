#include "job/simulate/poisson.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.hpp"

namespace ringfold::simulate {
namespace {

constexpr int alias_bits = 10;
constexpr std::uint32_t alias_mask = (1U << alias_bits) - 1;
constexpr double chance_steps = 1U << (32 - alias_bits);

constexpr double smallest_mean = 1e-6;
constexpr double levels_per_e_fold = 64;
constexpr std::uint16_t gap_level = 0;
constexpr std::uint16_t first_level = 1;

/// Word `counter` of the SplitMix64 sequence that starts at `key` (Steele, Lea and Flood, 2014).
constexpr std::uint64_t random_word(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t word = key + (counter + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

/// The probabilities of `size` counts from `lowest` on, scaled to a mean of 1.
std::vector<double> poisson_shares(double mean, std::uint32_t lowest, std::uint32_t size) {
  std::vector<double> shares(size);
  for (std::uint32_t i = 0; i < size; ++i) {
    const double count = lowest + i;
    shares[i] = std::exp(count * std::log(mean) - mean - std::lgamma(count + 1));
  }
  const double scale = size / std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share *= scale;
  return shares;
}

/// Vose's construction: each column with less than its share is topped up from one with more.
std::vector<std::uint32_t> alias_table(std::vector<double> shares) {
  std::vector<std::uint32_t> columns(shares.size());
  std::iota(columns.begin(), columns.end(), 0);  // Its own alias: a full column.
  std::vector<std::uint32_t> poor;
  std::vector<std::uint32_t> rich;
  for (const std::uint32_t column : columns) (shares[column] < 1 ? poor : rich).push_back(column);
  while (!poor.empty() && !rich.empty()) {
    const std::uint32_t taker = poor.back();
    const std::uint32_t giver = rich.back();
    poor.pop_back();
    const double steps = std::clamp(std::round(shares[taker] * chance_steps), 0.0, chance_steps - 1);
    columns[taker] = static_cast<std::uint32_t>(steps) << alias_bits | giver;
    shares[giver] -= 1 - shares[taker];
    if (shares[giver] < 1) {
      rich.pop_back();
      poor.push_back(giver);
    }
  }
  return columns;
}

}  // namespace

PoissonImage::PoissonImage(std::span<const float> means) : levels_(1), columns_(1) {
  levels_[gap_level].lowest_count = ~0U;
  set_means(means);
}

void PoissonImage::set_means(std::span<const float> means) {
  level_of_pixel_.clear();
  level_of_pixel_.reserve(means.size());
  for (const float mean : means) {
    if (std::isnan(mean)) {
      level_of_pixel_.push_back(gap_level);
      continue;
    }
    if (mean > largest_mean) throw Failed("a mean of {:g} counts is more than can be simulated", mean);
    const double dither = static_cast<double>(random_word(0, level_of_pixel_.size()) >> 11) * 0x1p-53;
    const double position = levels_per_e_fold * std::log(std::max(mean / smallest_mean, 1.0));
    level_of_pixel_.push_back(first_level + static_cast<std::uint16_t>(position + dither));
    while (levels_.size() <= level_of_pixel_.back()) {
      add_level(smallest_mean *
                std::exp(static_cast<double>(levels_.size() - first_level) / levels_per_e_fold));
    }
  }
}

void PoissonImage::add_level(double mean) {
  const double reach = 6 * std::sqrt(mean) + 4;
  const auto lowest = static_cast<std::uint32_t>(std::max(mean - reach, 0.0));
  const std::uint32_t size = std::bit_ceil(static_cast<std::uint32_t>(mean + reach) - lowest);
  levels_.push_back({static_cast<std::uint32_t>(columns_.size()), size - 1, lowest, ~0U});
  const auto table = alias_table(poisson_shares(mean, lowest, size));
  columns_.insert(columns_.end(), table.begin(), table.end());
}

template <class Pixel>
void PoissonImage::draw_as(std::uint64_t key, std::uint32_t offset, std::byte* pixels) const {
  // Local copies: a store through std::byte* would otherwise force the members to be loaded again.
  const Level* levels = levels_.data();
  const std::uint32_t* columns = columns_.data();
  const std::uint16_t* level_of_pixel = level_of_pixel_.data();
  const auto draw_pixel = [=](std::size_t pixel, std::uint32_t random) {
    const Level& level = levels[level_of_pixel[pixel]];
    const std::uint32_t own = random & level.column_mask;
    const std::uint32_t column = columns[level.first_column + own];
    // By arithmetic, since a branch here would be mispredicted half of the time.
    const std::uint32_t stays = -static_cast<std::uint32_t>((random | alias_mask) < column);
    const std::uint32_t choice = (own & stays) | (column & alias_mask & ~stays);
    const auto value = static_cast<Pixel>(level.lowest_count + choice + (offset & level.offset_mask));
    std::memcpy(pixels + pixel * sizeof value, &value, sizeof value);
  };
  const std::size_t count = level_of_pixel_.size();
  for (std::size_t pair = 0; pair < count / 2; ++pair) {
    const std::uint64_t word = random_word(key, pair);
    draw_pixel(2 * pair, static_cast<std::uint32_t>(word));
    draw_pixel(2 * pair + 1, static_cast<std::uint32_t>(word >> 32));
  }
  if (count % 2 != 0) draw_pixel(count - 1, static_cast<std::uint32_t>(random_word(key, count / 2)));
}

void PoissonImage::draw(std::uint64_t seed, Index frame, std::uint32_t offset, PixelType type,
                        std::span<std::byte> pixels) const {
  if ((type != PixelType::u16 && type != PixelType::u32) ||
      std::ssize(pixels) != std::ssize(level_of_pixel_) * size_of(type)) {
    throw Failed("a simulated frame needs room for {} uint16 or uint32 pixels", level_of_pixel_.size());
  }
  const std::uint64_t key = random_word(random_word(seed, 0), frame);
  if (type == PixelType::u16) {
    draw_as<std::uint16_t>(key, offset, pixels.data());
  } else {
    draw_as<std::uint32_t>(key, offset, pixels.data());
  }
}

}  // namespace ringfold::simulate
