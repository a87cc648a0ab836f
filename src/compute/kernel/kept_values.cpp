#include "compute/kernel/kept_values.hpp"

#include <sys/mman.h>

#include <new>

#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/kept_values.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Puts the pixels back in their own order, in which those of a bin share cache lines. Where fewer frames
/// than lanes are kept, the next pixel overwrites the rest.
template <class To, Index lane_count, class From>
void copy_tile(const From* values, Index frames, std::byte* memory) {
  const hn::CappedTag<To, lane_count> wide;
  const hn::Rebind<From, decltype(wide)> narrow;
  To* to = reinterpret_cast<To*>(memory);
  for (Index group = 0; group < tile_pixels; group += 8) {
    const From* from = values + position_of(group) * lane_count;
    for (Index pixel = 0; pixel < 8; ++pixel, to += frames) {
      for (Index lane = 0; lane < lane_count; lane += hn::MaxLanes(wide)) {
        const auto raw = hn::Load(narrow, from + position_of(pixel) * lane_count + lane);
        hn::Vec<decltype(wide)> kept;
        if constexpr (std::is_same_v<To, From>) {
          kept = raw;
        } else {
          kept = hn::PromoteTo(wide, raw);
        }
        if (frames == lanes) {
          hn::Stream(kept, wide, to + lane);  // They are far more than the cache holds.
        } else {
          hn::StoreU(kept, wide, to + lane);
        }
      }
    }
  }
}

}  // namespace

void keep_tile(const Tile& tile, Index lane_count, Index frames, std::byte* to) {
  if (lane_count == 1) return copy_tile<float, 1>(static_cast<const float*>(tile.values), 1, to);
  switch (tile.width) {
    case Tile::Width::u8:
      return copy_tile<std::uint16_t, lanes>(static_cast<const std::uint8_t*>(tile.values), frames, to);
    case Tile::Width::u16:
      return copy_tile<std::uint16_t, lanes>(static_cast<const std::uint16_t*>(tile.values), frames, to);
    case Tile::Width::f32:
      return copy_tile<float, lanes>(static_cast<const float*>(tile.values), frames, to);
  }
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(keep_tile);

Index KeptValues::bytes(Index pixels, Index frames) {
  return (ceil_div(pixels, tile_pixels) * tile_pixels * frames + lanes) * Index{sizeof(float)};
}

void KeptValues::begin(Index pixels, Index frames, Index lane_count) {
  if (bytes(pixels, frames) > capacity_) {
    // A bin's pixels lie all over it, and with small pages most of the time would go to finding them.
    constexpr Index huge_page = Index{2} << 20;
    const Index size = ceil_div(bytes(pixels, frames), huge_page) * huge_page;
    capacity_ = 0;
    memory_.reset();
    memory_.reset(static_cast<std::byte*>(std::aligned_alloc(huge_page, size)));
    if (!memory_) throw std::bad_alloc();
    madvise(memory_.get(), size, MADV_HUGEPAGE);
    capacity_ = size;
  }
  used_ = 0;
  frames_ = frames;
  lane_count_ = lane_count;
  tiles_.clear();
}

void KeptValues::add(const Tile& tile) {
  const bool as_floats = tile.width == Tile::Width::f32;
  const auto frames = static_cast<Index>(frames_);
  tiles_.push_back(used_ + (as_floats ? 1 : 0));
  RINGFOLD_FOR_TARGET(keep_tile)(tile, lane_count_, frames, memory_.get() + used_);
  used_ += tile_pixels * frames * (as_floats ? 4 : 2);
}

}  // namespace ringfold::kernel
#endif
