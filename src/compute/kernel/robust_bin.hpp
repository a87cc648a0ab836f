// Sigma clipping and quantiles of one bin, for every frame of a batch at once. No lane affects another.
#pragma once

#include <cstdint>
#include <span>

#include "compute/codec/aligned.hpp"
#include "compute/kernel/bin_sums.hpp"
#include "compute/kernel/kept_values.hpp"

namespace ringfold::kernel {

struct BinPixel {
  KeptValues::Place place;
  float weight;
  float normalization;
  float dark;
  float variance;  ///< Where the error model is a given variance.
};

struct RobustBin {
  /// So many more pixels follow `pixels`, of any bin. Only their places are used, to prefetch.
  static constexpr Index ahead = 128;

  const matrix::OutputRule& rule;
  std::span<const BinPixel> pixels;  ///< At least one.
  const std::byte* values;           ///< KeptValues::data().
  Index frames;
};

struct RobustScratch {
  /// A key for each frame and a share, and the sums of blocks.
  static constexpr Index bytes_per_pixel(Index frames) { return 4 * frames + 4 + 16; }

  codec::AlignedVector<std::int32_t> keys;
  codec::AlignedVector<std::int32_t> shares;
  codec::AlignedVector<std::byte> blocks;
};

/// Sets each frame's sums over the pixels that the rule's reducer keeps.
using RobustFunction = void (*)(const RobustBin& bin, RobustScratch& scratch, BinSums* sums);

/// That of the SIMD target in use.
RobustFunction robust_function();

}  // namespace ringfold::kernel
