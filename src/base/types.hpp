// The vocabulary that every layer shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ringfold/types.hpp"

namespace ringfold {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
  void fields(auto& visit) { visit(begin, end); }
};

// For base/wire.hpp, which is no part of the public headers.
void fields(auto& visit, FrameShape& shape) { visit(shape.rows, shape.columns); }
void fields(auto& visit, Interval& interval) { visit(interval.low, interval.high); }
void fields(auto& visit, Polarization& value) { visit(value.factor, value.offset_rad); }

/// One value per pixel, row by row.
template <class T>
struct Image {
  FrameShape shape;
  std::vector<T> values;

  void fields(auto& visit) { visit(shape, values); }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace ringfold
