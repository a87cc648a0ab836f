#pragma once

#include <array>

#include "base/types.hpp"

namespace ringfold {

/// Calls `function` with a zero of the C++ type.
template <class Function>
constexpr decltype(auto) with_pixel_type(PixelType type, Function&& function) {
  // clang-format off
  switch (type) {
    case PixelType::u8: return function(std::uint8_t{});
    case PixelType::i8: return function(std::int8_t{});
    case PixelType::u16: return function(std::uint16_t{});
    case PixelType::i16: return function(std::int16_t{});
    case PixelType::u32: return function(std::uint32_t{});
    case PixelType::i32: return function(std::int32_t{});
    case PixelType::u64: return function(std::uint64_t{});
    case PixelType::i64: return function(std::int64_t{});
    case PixelType::f32: return function(float{});
    default: return function(double{});
  }
  // clang-format on
}

constexpr Index size_of(PixelType type) {
  return with_pixel_type(type, [](auto zero) { return static_cast<Index>(sizeof zero); });
}

/// NumPy's name for the type.
constexpr std::string_view name_of(PixelType type) {
  constexpr std::array<std::string_view, 10> names{"uint8", "int8",   "uint16", "int16",   "uint32",
                                                   "int32", "uint64", "int64",  "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace ringfold
