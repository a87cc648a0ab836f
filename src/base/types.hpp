// The vocabulary that every layer shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ringfold {

/// Frames, pixels, bins and file offsets. Narrow types appear only in packed kernel data.
using Index = std::int64_t;

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

/// Things to tell the user that are not errors. Lower layers collect them; only app/ prints.
using Notices = std::vector<std::string>;

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
  void fields(auto& visit) { visit(begin, end); }
};

struct FrameShape {
  Index rows = 0;
  Index columns = 0;

  Index pixels() const { return rows * columns; }
  std::string text() const { return std::to_string(rows) + " x " + std::to_string(columns); }
  bool operator==(const FrameShape&) const = default;
  void fields(auto& visit) { visit(rows, columns); }
};

/// One value per pixel, row by row.
template <class T>
struct Image {
  FrameShape shape;
  std::vector<T> values;

  void fields(auto& visit) { visit(shape, values); }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace ringfold
