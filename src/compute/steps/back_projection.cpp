#include <algorithm>
#include <array>

#include "compute/geometry/portable_math.hpp"
#include "compute/steps/sinogram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/steps/back_projection.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::steps::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> floats;
using Floats = hn::Vec<decltype(floats)>;
constexpr Index width = hn::MaxLanes(floats);

/// The filter keeps the sums of so many places and bins in registers.
constexpr Index filter_places = 4;
constexpr Index filter_bins = 2 * width;

/// The ramp filter is zero at even distances, but for distance 0. So even places take the odd translations,
/// and odd places the even ones. This fills every second place from `first` on, for filter_bins bins.
/// `taps` points at distance 0; `sources` is working memory.
void filter_half(const float* projection, Index size, const float* taps, Index first, Range wanted,
                 float* sources, float* filtered) {
  const Index first_source = (first + 1) & 1;
  const Index count = (size - first_source + 1) / 2;
  for (Index i = 0; i < count; ++i) {
    std::copy_n(projection + (first_source + 2 * i) * block_bins, filter_bins, sources + i * filter_bins);
  }
  for (; first < wanted.end; first += 2 * filter_places) {
    Floats low[filter_places];
    Floats high[filter_places];
    for (Index k = 0; k < filter_places; ++k) low[k] = high[k] = hn::Zero(floats);
    for (Index i = 0; i < count; ++i) {
      const auto source_low = hn::Load(floats, sources + i * filter_bins);
      const auto source_high = hn::Load(floats, sources + i * filter_bins + width);
      for (Index k = 0; k < filter_places; ++k) {
        const auto tap = hn::Set(floats, taps[first_source + 2 * i - first - 2 * k]);
        low[k] = low[k] + tap * source_low;
        high[k] = high[k] + tap * source_high;
      }
    }
    for (Index k = 0; k < filter_places; ++k) {
      const Index place = first + 2 * k;
      if (place >= 0 && place < size) {
        low[k] = low[k] + hn::Set(floats, taps[0]) * hn::Load(floats, projection + place * block_bins);
        high[k] =
            high[k] + hn::Set(floats, taps[0]) * hn::Load(floats, projection + place * block_bins + width);
      }
      hn::Store(low[k], floats, filtered + (place - wanted.begin) * block_bins);
      hn::Store(high[k], floats, filtered + (place - wanted.begin) * block_bins + width);
    }
  }
}

/// A tile of voxels needs few enough values from a group of angles that they stay in the first-level cache.
constexpr Index tile = 8;
constexpr Index group = 8;

/// Angles beyond the last one have a projection of zeros.
struct AngleGroup {
  std::array<double, group> cosine{};
  std::array<double, group> sine{};
  std::array<double, group> axis{};  ///< Its place in each projection, counted from the first of `filtered`.
  const float* filtered = nullptr;
};

/// Where one voxel falls in each projection: between two places, with a weight for each.
struct Shadow {
  std::array<std::int32_t, group> offset;
  std::array<float, group> below;
  std::array<float, group> above;
};

HWY_INLINE void add_to_voxel(const Shadow& shadow, const float* filtered, float* voxel) {
  constexpr Index vectors = std::min<Index>(8, block_bins / width);
  for (Index first = 0; first < block_bins; first += vectors * width) {
    Floats sums[vectors];
    for (Index v = 0; v < vectors; ++v) sums[v] = hn::Load(floats, voxel + first + v * width);
#pragma GCC unroll 1
    for (Index angle = 0; angle < group; ++angle) {
      const float* const values = filtered + shadow.offset[angle] + first;
      const auto below = hn::Set(floats, shadow.below[angle]);
      const auto above = hn::Set(floats, shadow.above[angle]);
      for (Index v = 0; v < vectors; ++v) {
        sums[v] = sums[v] + (below * hn::Load(floats, values + v * width) +
                             above * hn::Load(floats, values + block_bins + v * width));
      }
    }
    for (Index v = 0; v < vectors; ++v) hn::Store(sums[v], floats, voxel + first + v * width);
  }
}

/// `rows` and `columns` count from the axis.
void add_to_tile(const AngleGroup& angles, Range rows, Range columns, Index size, float* slice) {
  const Index radius = size / 2;
  std::array<Shadow, tile * tile> shadows;
  std::array<float*, tile * tile> voxels;
  Index count = 0;
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index column = columns.begin; column < columns.end; ++column) {
      if (row * row + column * column > radius * radius) continue;
      voxels[count] = slice + ((row + radius) * size + column + radius) * block_bins;
      Shadow& shadow = shadows[count++];
#pragma GCC unroll 1
      for (Index i = 0; i < group; ++i) {
        const double place = angles.axis[i] + static_cast<double>(column) * angles.cosine[i] -
                             static_cast<double>(row) * angles.sine[i];
        const auto whole = static_cast<std::int32_t>(place);
        shadow.offset[i] = whole * std::int32_t{block_bins};
        shadow.above[i] = static_cast<float>(place - whole);
        shadow.below[i] = 1 - shadow.above[i];
      }
    }
  }
  for (Index i = 0; i < count; ++i) {
    // The slice is larger than the cache. This voxel's place in the next tile is needed soon.
    for (Index bin = 0; bin < block_bins; bin += 16)
      __builtin_prefetch(voxels[i] + tile * block_bins + bin, 1, 2);
    add_to_voxel(shadows[i], angles.filtered, voxels[i]);
  }
}

}  // namespace

void reconstruct(const Placement& placement, const float* sinograms, double axis, float* slice,
                 const Heartbeat& heartbeat) {
  const Index size = placement.translations;
  const Index count = std::ssize(placement.angles_deg);
  // The places on which a voxel can fall. They may reach beyond the scan.
  const Index lowest = static_cast<Index>(axis) - size / 2 - 1;
  const Range wanted{lowest, lowest + ceil_div(size + 4, 2 * filter_places) * 2 * filter_places};

  const Index reach = size + wanted.size();
  const double scale = geometry::pi / static_cast<double>(count);
  std::vector<float> taps;
  for (Index distance = -reach; distance <= reach; ++distance) {
    const double turn = geometry::pi * static_cast<double>(distance);
    taps.push_back(static_cast<float>(distance == 0 ? scale / 4 : -scale / (turn * turn)));
  }

  codec::AlignedVector<float> sources(size * filter_bins);
  codec::AlignedVector<float> filtered;
  const Index end = size - size / 2;
  for (Index first = 0; first < count; first += group) {
    heartbeat();
    filtered.assign(group * wanted.size() * block_bins, 0);
    AngleGroup angles{.filtered = filtered.data()};
    for (Index i = 0; i < group; ++i) {
      angles.axis[i] = axis + static_cast<double>(i * wanted.size() - wanted.begin);
      if (first + i >= count) continue;
      angles.cosine[i] = geometry::portable_cos(geometry::radians(placement.angles_deg[first + i]));
      angles.sine[i] = geometry::portable_sin(geometry::radians(placement.angles_deg[first + i]));
      for (Index bin = 0; bin < block_bins; bin += filter_bins) {
        for (const Index place : {lowest, lowest + 1}) {
          filter_half(sinograms + (first + i) * size * block_bins + bin, size, &taps[reach], place, wanted,
                      sources.data(), &filtered[i * wanted.size() * block_bins + bin]);
        }
      }
    }
    for (Index row = -(size / 2); row < end; row += tile) {
      for (Index column = -(size / 2); column < end; column += tile) {
        add_to_tile(angles, {row, std::min(row + tile, end)}, {column, std::min(column + tile, end)}, size,
                    slice);
      }
    }
  }
}

}  // namespace ringfold::steps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::steps {

HWY_EXPORT(reconstruct);

void back_project(const Placement& placement, const Sinograms& sinograms, double axis,
                  codec::AlignedVector<float>& slice, const Heartbeat& heartbeat) {
  slice.assign(placement.translations * placement.translations * block_bins, 0);
  HWY_DYNAMIC_DISPATCH(reconstruct)(placement, sinograms.values(), axis, slice.data(), heartbeat);
  for (Index bin = 0; bin < block_bins; ++bin) {
    if (!std::isnan(sinograms.values()[bin])) continue;
    for (std::size_t at = bin; at < slice.size(); at += block_bins) slice[at] = sinograms.empty();
  }
}

}  // namespace ringfold::steps
#endif
