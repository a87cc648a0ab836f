// Poisson noise on a fixed image, at the cost of two table look-ups a pixel.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::simulate {

class PoissonImage {
 public:
  static constexpr double largest_mean = 5000;

  /// `means` are the expected counts, up to largest_mean. A NaN marks a gap, which reads as all ones.
  /// A mean is rounded up or down, without bias, to a scale in steps of 1.6%.
  explicit PoissonImage(std::span<const float> means);
  /// Much quicker than a new image.
  void set_means(std::span<const float> means);

  /// Fills one frame of uint16 or uint32 with the counts plus `offset`. The generator is a function of
  /// (seed, frame, pixel) and has no state, so a frame is the same whichever rank draws it.
  void draw(std::uint64_t seed, Index frame, std::uint32_t offset, PixelType type,
            std::span<std::byte> pixels) const;

 private:
  /// One distribution, as a Walker alias table of a power of two columns.
  struct Level {
    std::uint32_t first_column = 0;
    std::uint32_t column_mask = 0;
    std::uint32_t lowest_count = 0;
    std::uint32_t offset_mask = 0;  ///< Zero for gaps, which take no offset.
  };

  void add_level(double mean);
  template <class Pixel>
  void draw_as(std::uint64_t key, std::uint32_t offset, std::byte* pixels) const;

  std::vector<Level> levels_;
  std::vector<std::uint32_t> columns_;  ///< The chance to stay in the high bits, the alias in the low ones.
  std::vector<std::uint16_t> level_of_pixel_;
};

}  // namespace ringfold::simulate
