// Bounds on what an input may claim, far above real use. They are checked before anything is allocated.
#pragma once

#include "base/error.hpp"
#include "base/types.hpp"

namespace ringfold::limits {

inline constexpr Index frame_pixels = Index{1} << 28;  ///< 16384 x 16384.
inline constexpr Index frames = Index{1} << 28;
inline constexpr Index axes = 8;  ///< Of a stored array, rows and columns included.
inline constexpr Index chunk_bytes = Index{1} << 32;
inline constexpr Index chunks_per_frame = Index{1} << 18;
inline constexpr Index header_bytes = Index{16} << 20;  ///< A text header, a JSON file, an HDF5 string.
inline constexpr Index link_depth = 16;                 ///< Links and virtual datasets behind each other.
inline constexpr Index bins = Index{1} << 26;           ///< Of one result: radial times azimuthal.

/// Refuses a count outside 0..limit. `what` is a plural that starts with the file: "a.edf: header bytes".
inline Index check(Index count, Index limit, std::string_view what) {
  if (count < 0 || count > limit)
    throw Refused("{} number {}, outside the limit of {}; check that the file or the value is what you meant",
                  what, count, limit);
  return count;
}

inline Index within(Index value, Index least, Index most, std::string_view what) {
  if (value < least || value > most)
    throw Refused("{}: {} is outside the limits of {} to {}", what, value, least, most);
  return value;
}

/// The product of `extents`, refused likewise, and never overflowing.
inline Index product(std::span<const Index> extents, Index limit, std::string_view what) {
  Index count = 1;
  for (const Index extent : extents) {
    if (__builtin_mul_overflow(count, check(extent, INT64_MAX, what), &count)) count = INT64_MAX;
  }
  return check(count, limit, what);
}

}  // namespace ringfold::limits
