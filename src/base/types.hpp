// The vocabulary that every layer shares, with the standard containers, strings and views that it is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "ringfold/types.hpp"

namespace ringfold {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

/// One list after the other.
template <class T>
std::vector<T> operator+(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Long work calls it between batches. It shows that the rank is alive, lets the root serve the others, and
/// throws when the job is stopping: let that exception pass.
using Heartbeat = std::function<void()>;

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

inline Index product(std::span<const Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace ringfold
