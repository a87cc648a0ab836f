#include "job/reduce/images.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace ringfold::reduce {
namespace {

constexpr double no_maximum = -std::numeric_limits<double>::infinity();

/// Goes by pieces that stay in cache, in loops without branches that the compiler can vectorise.
template <class Pixel>
void add_pixels(Images& images, ByteView pixels, const kernel::Validity& validity) {
  constexpr Index piece = 1024;
  const double lowest = validity.lowest;
  const double highest = validity.highest;
  std::array<double, piece> values;
  std::array<std::uint32_t, piece> valid;
  for (Index first = 0; first < std::ssize(images.valid_frames); first += piece) {
    const Index count = std::min(piece, std::ssize(images.valid_frames) - first);
    const std::byte* raw = pixels.data() + first * sizeof(Pixel);
    std::uint32_t* valid_frames = images.valid_frames.data() + first;
    for (Index i = 0; i < count; ++i) {
      Pixel pixel;
      std::memcpy(&pixel, raw + i * sizeof pixel, sizeof pixel);
      values[i] = static_cast<double>(pixel);
      valid[i] = std::uint32_t{values[i] >= lowest} & std::uint32_t{values[i] <= highest};
      valid_frames[i] += valid[i];
    }
    if (!images.sum.empty()) {
      double* sum = images.sum.data() + first;
      for (Index i = 0; i < count; ++i) sum[i] += valid[i] != 0 ? values[i] : 0.0;
    }
    if (!images.max.empty()) {
      double* max = images.max.data() + first;
      for (Index i = 0; i < count; ++i) max[i] = std::max(max[i], valid[i] != 0 ? values[i] : no_maximum);
    }
  }
}

}  // namespace

void add_images(Images& images, const Images& other) {
  for (std::size_t i = 0; i < images.sum.size(); ++i) images.sum[i] += other.sum[i];
  for (std::size_t i = 0; i < images.max.size(); ++i) images.max[i] = std::max(images.max[i], other.max[i]);
  for (std::size_t i = 0; i < images.valid_frames.size(); ++i)
    images.valid_frames[i] += other.valid_frames[i];
}

Images blank_images(const Request& request) {
  const Index pixels = request.shape.pixels();
  return {std::vector<double>(request.sum ? pixels : 0),
          std::vector<double>(request.max ? pixels : 0, no_maximum),
          std::vector<std::uint32_t>(request.wants_images() ? pixels : 0)};
}

void add_frame(Images& images, ByteView pixels, const kernel::Validity& validity) {
  with_pixel_type(validity.type, [&](auto zero) { add_pixels<decltype(zero)>(images, pixels, validity); });
}

void blank_invalid_pixels(const Request& request, Images& images) {
  for (std::size_t i = 0; i < images.valid_frames.size(); ++i) {
    if (request.mask[i] != 0) images.valid_frames[i] = 0;
    if (images.valid_frames[i] != 0) continue;
    if (request.sum) images.sum[i] = NAN;
    if (request.max) images.max[i] = NAN;
  }
}

}  // namespace ringfold::reduce
