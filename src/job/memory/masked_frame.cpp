#include "job/memory/masked_frame.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace ringfold::job {
namespace {

/// The windows of a whole batch stay in the cache.
constexpr Index window_pixels = 4096;

matrix::Plan with_open_mask(matrix::Plan plan) {
  plan.images.clear();
  plan.masks = {std::vector<std::uint8_t>(plan.detectors.at(0).geometry.detector.shape.pixels())};
  plan.outputs.at(0).maps = {{0, {}, {}, {}}};
  return plan;
}

}  // namespace

ByteView MaskedFrame::window(Index offset, Index at_least) {
  if (offset >= size()) return {};
  constexpr Index width = sizeof(float);
  const Index first = offset / width;
  const Index count = std::min(std::max(window_pixels, at_least / width + 2), std::ssize(mask_) - first);
  values_.resize(count);
  float* const values = values_.data();
  const std::uint8_t* const masked = mask_.data() + first;
  kernel::pixels_to_floats(pixels_.data() + first * size_of(validity_.type), count, validity_, values);
  for (Index i = 0; i < count; ++i)
    values[i] = masked[i] != 0 ? std::numeric_limits<float>::quiet_NaN() : values[i];
  return std::as_bytes(std::span(values_)).subspan(offset % width);
}

ExtentFinder::ExtentFinder(matrix::Plan plan) : plan_(with_open_mask(std::move(plan))), builder_(plan_) {
  for (Index slab = 0; builder_.needs_extents() && slab < builder_.slab_count(0); ++slab)
    builder_.measure(0, slab, unmasked_.emplace_back(builder_.no_extents()));
}

std::vector<double> ExtentFinder::extents(MaskView mask) {
  const std::lock_guard lock(mutex_);
  if (mask.size() != plan_.masks[0].size()) throw Refused("the mask has another size than the frames");
  std::vector<double> found = builder_.no_extents();
  std::vector<Index> slabs(unmasked_.size());
  std::iota(slabs.begin(), slabs.end(), 0);
  // Every extent is a minimum, so a slab matters only while its bound is below what has been found.
  for (std::size_t end = 0; end < found.size(); ++end) {
    std::sort(slabs.begin(), slabs.end(),
              [&](Index a, Index b) { return unmasked_[a][end] > unmasked_[b][end]; });
    for (; !slabs.empty() && unmasked_[slabs.back()][end] < found[end]; slabs.pop_back()) {
      const Index first = slabs.back() * matrix::slab_pixels;
      std::copy_n(mask.begin() + first, std::min(matrix::slab_pixels, std::ssize(mask) - first),
                  plan_.masks[0].begin() + first);
      builder_.measure(0, slabs.back(), found);
    }
  }
  return found;
}

}  // namespace ringfold::job
