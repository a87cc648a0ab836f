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
constexpr Index width = hn::MaxLanes(floats);
/// So many sums stay in registers.
constexpr Index vectors = std::min<Index>(8, block_bins / width);

/// A tile of voxels needs few enough values from a group of angles that they stay in the first-level cache.
constexpr Index tile = 8;
constexpr Index group = 8;

/// Values of all bins of a block, to be multiplied by one weight.
struct Term {
  const float* values;
  float weight;
};

/// Adds the terms to `totals`, in their order.
HWY_INLINE void add_terms(std::span<const Term> terms, float* totals) {
  for (Index first = 0; first < block_bins; first += vectors * width) {
    hn::Vec<decltype(floats)> sums[vectors];
    for (Index v = 0; v < vectors; ++v) sums[v] = hn::Load(floats, totals + first + v * width);
    for (const Term& term : terms) {
      const auto weight = hn::Set(floats, term.weight);
      for (Index v = 0; v < vectors; ++v)
        sums[v] = sums[v] + weight * hn::Load(floats, term.values + first + v * width);
    }
    for (Index v = 0; v < vectors; ++v) hn::Store(sums[v], floats, totals + first + v * width);
  }
}

/// Convolves each projection with the ramp filter, at the translations `wanted`, which may lie beyond it.
void filter(const Placement& placement, const float* sinograms, Range wanted, float* filtered) {
  const Index size = placement.translations;
  const double scale = geometry::pi / static_cast<double>(placement.angles_deg.size());
  std::vector<float> taps{static_cast<float>(scale / 4)};
  for (Index reach = 1; reach <= size + wanted.size(); ++reach) {
    const double turn = geometry::pi * static_cast<double>(reach);
    taps.push_back(static_cast<float>(-scale / (turn * turn)));  // Only the odd ones count.
  }
  std::vector<Term> terms(size + 1);
  for (std::size_t angle = 0; angle < placement.angles_deg.size(); ++angle) {
    // Even places need the odd translations and odd places the even ones, so each half is cached in its turn.
    for (const Index first : {wanted.begin, wanted.begin + 1}) {
      for (Index place = first; place < wanted.end; place += 2) {
        std::size_t count = 0;
        for (Index from = (place + 1) & 1; from < size; from += 2) {
          terms[count++] = {sinograms + from * block_bins, taps[std::abs(place - from)]};
        }
        if (place >= 0 && place < size) terms[count++] = {sinograms + place * block_bins, taps[0]};
        add_terms(std::span(terms).first(count), filtered + (place - wanted.begin) * block_bins);
      }
    }
    sinograms += size * block_bins;
    filtered += wanted.size() * block_bins;
  }
}

struct Projection {
  double cosine;
  double sine;
  const float* filtered;
};

/// `rows` and `columns` count from the axis, which lies `axis` values into each filtered projection.
void add_to_tile(std::span<const Projection> projections, double axis, Range rows, Range columns, Index size,
                 float* slice) {
  const Index radius = size / 2;
  std::array<Term, 2 * group> terms{};
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index column = columns.begin; column < columns.end; ++column) {
      if (row * row + column * column > radius * radius) continue;
      std::size_t count = 0;
      for (const Projection& projection : projections) {
        const double place = axis + static_cast<double>(column) * projection.cosine -
                             static_cast<double>(row) * projection.sine;
        const auto below = static_cast<Index>(place);
        const auto share = static_cast<float>(place - static_cast<double>(below));
        terms[count++] = {projection.filtered + below * block_bins, 1 - share};
        terms[count++] = {projection.filtered + (below + 1) * block_bins, share};
      }
      add_terms(std::span(terms).first(count),
                slice + ((row + radius) * size + column + radius) * block_bins);
    }
  }
}

}  // namespace

void reconstruct(const Placement& placement, const float* sinograms, double axis, Range wanted,
                 float* filtered, float* slice) {
  filter(placement, sinograms, wanted, filtered);
  std::vector<Projection> projections;
  for (const double angle : placement.angles_deg) {
    projections.push_back({geometry::portable_cos(geometry::radians(angle)),
                           geometry::portable_sin(geometry::radians(angle)), filtered});
    filtered += wanted.size() * block_bins;
  }
  const Index size = placement.translations;
  const Index end = size - size / 2;
  for (Index first = 0; first < std::ssize(projections); first += group) {
    const auto some = std::span(projections).subspan(first, std::min(group, std::ssize(projections) - first));
    for (Index row = -(size / 2); row < end; row += tile) {
      for (Index column = -(size / 2); column < end; column += tile) {
        add_to_tile(some, axis - static_cast<double>(wanted.begin), {row, std::min(row + tile, end)},
                    {column, std::min(column + tile, end)}, size, slice);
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
                  codec::AlignedVector<float>& slice, codec::AlignedVector<float>& scratch) {
  const Index size = placement.translations;
  const Range wanted{static_cast<Index>(axis) - size / 2 - 1, static_cast<Index>(axis) + size / 2 + 3};
  scratch.assign(std::ssize(placement.angles_deg) * wanted.size() * block_bins, 0);
  slice.assign(size * size * block_bins, 0);
  HWY_DYNAMIC_DISPATCH(reconstruct)
  (placement, sinograms.values(), axis, wanted, scratch.data(), slice.data());
}

}  // namespace ringfold::steps
#endif
