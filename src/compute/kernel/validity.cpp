#include "compute/kernel/validity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/validity.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

constexpr float invalid = std::numeric_limits<float>::quiet_NaN();

// Plain loops, which the compiler vectorises for each target.
template <class T>
void convert(const std::byte* pixels, Index count, const Validity& validity, float* HWY_RESTRICT values) {
  using Bound = std::conditional_t<sizeof(T) == 8, double, T>;
  const auto lowest = static_cast<Bound>(validity.lowest);
  const auto highest = static_cast<Bound>(validity.highest);
  for (Index i = 0; i < count; ++i) {
    T raw;
    std::memcpy(&raw, pixels + i * sizeof raw, sizeof raw);
    const auto value = static_cast<float>(raw);
    const int inside = int{static_cast<Bound>(raw) >= lowest} & int{static_cast<Bound>(raw) <= highest};
    values[i] = inside != 0 ? value : invalid;
  }
  for (const Validity::Dummy dummy : validity.dummies) {
    for (Index i = 0; i < count; ++i) {
      values[i] = std::abs(values[i] - dummy.value) <= dummy.delta ? invalid : values[i];
    }
  }
}

}  // namespace

void to_floats(const std::byte* pixels, Index count, const Validity& validity, float* values) {
  const auto function = with_pixel_type(validity.type, [](auto zero) { return &convert<decltype(zero)>; });
  constexpr Index piece = 4096;  // Stays in cache between the passes.
  for (Index first = 0; first < count; first += piece) {
    function(pixels + first * size_of(validity.type), std::min(piece, count - first), validity,
             values + first);
  }
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {
namespace {

template <class T>
void narrow_range(double& lowest, double& highest) {
  using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, float>>;
  lowest = std::max(lowest, static_cast<double>(Limits::lowest()));
  highest =
      std::min(highest, static_cast<double>(Limits::max()) - (std::is_same_v<T, std::uint32_t> ? 1 : 0));
  if constexpr (std::is_integral_v<T>) {
    lowest = std::ceil(lowest);
    highest = std::floor(highest);
  }
  if (lowest > highest) {
    lowest = 1;
    highest = 0;
  } else if constexpr (std::is_same_v<T, float>) {
    const auto low = static_cast<float>(lowest);
    const auto high = static_cast<float>(highest);
    lowest = low < lowest ? std::nextafter(low, Limits::max()) : low;
    highest = high > highest ? std::nextafter(high, Limits::lowest()) : high;
  }
}

template <class T>
float dummy_value(const matrix::InvalidValues::Dummy& dummy) {
  if constexpr (std::is_integral_v<T>) {
    if (dummy.wraps) return static_cast<float>(static_cast<T>(std::llround(dummy.value)));
  }
  return static_cast<float>(dummy.value);
}

/// Values that are not negative rise with their bits, so a bisection finds the first that is not plain.
template <class T>
Index find_plain_limit(const Validity& validity) {
  const auto is_plain = [&](Index bits) {
    auto raw = static_cast<double>(bits);
    if constexpr (std::is_same_v<T, float>) raw = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    return validity.lowest <= 0 && raw <= validity.highest &&
           std::all_of(validity.dummies.begin(), validity.dummies.end(), [raw](Validity::Dummy dummy) {
             return -dummy.value > dummy.delta || static_cast<float>(raw) - dummy.value < -dummy.delta;
           });
  };
  Index plain = -1;
  for (Index step = Index{1} << 30; step > 0; step /= 2) plain += is_plain(plain + step) ? step : 0;
  return plain;
}

}  // namespace

Validity::Validity(PixelType pixel_type, const matrix::InvalidValues& invalid)
    : type(pixel_type), lowest(invalid.valid_min), highest(invalid.valid_max) {
  with_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    narrow_range<T>(lowest, highest);
    for (const auto& dummy : invalid.dummies) {
      dummies.push_back({dummy_value<T>(dummy), static_cast<float>(dummy.delta)});
    }
    if constexpr (sizeof(T) <= 4) plain_limit = find_plain_limit<T>(*this);
  });
}

HWY_EXPORT(to_floats);

void pixels_to_floats(const std::byte* pixels, Index count, const Validity& validity, float* values) {
  RINGFOLD_FOR_TARGET(to_floats)(pixels, count, validity, values);
}

}  // namespace ringfold::kernel
#endif
