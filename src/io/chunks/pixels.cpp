#include "io/chunks/pixels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace ringfold::io {
namespace {

template <class T>
T nearest(double value) {
  if constexpr (std::is_integral_v<T>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::min();
    if (value >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  }
  return static_cast<T>(value);
}

}  // namespace

void fill_pixels(std::uint64_t value, PixelType type, std::span<std::byte> pixels) {
  if (pixels.empty()) return;
  std::memcpy(pixels.data(), &value, size_of(type));
  for (std::size_t done = size_of(type); done < pixels.size(); done *= 2)
    std::memcpy(pixels.data() + done, pixels.data(), std::min(done, pixels.size() - done));
}

void convert_pixels(const std::byte* from, PixelType from_type, std::byte* to, PixelType to_type,
                    Index count) {
  if (from_type == to_type) {
    std::memcpy(to, from, count * size_of(to_type));
    return;
  }
  std::array<double, 512> values;
  for (Index done = 0; done < count; done += std::ssize(values)) {
    const Index size = std::min(std::ssize(values), count - done);
    with_pixel_type(from_type, [&](auto pixel) {
      for (Index i = 0; i < size; ++i) {
        std::memcpy(&pixel, from + (done + i) * sizeof pixel, sizeof pixel);
        values[i] = static_cast<double>(pixel);
      }
    });
    with_pixel_type(to_type, [&](auto pixel) {
      for (Index i = 0; i < size; ++i) {
        pixel = nearest<decltype(pixel)>(values[i]);
        std::memcpy(to + (done + i) * sizeof pixel, &pixel, sizeof pixel);
      }
    });
  }
}

}  // namespace ringfold::io
