// Runs of little-endian pixels, at any alignment.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::io {

/// `value` holds one pixel's bytes.
void fill_pixels(std::uint64_t value, PixelType type, std::span<std::byte> pixels);

/// Values that do not fit become the nearest that do, as in HDF5.
void convert_pixels(const std::byte* from, PixelType from_type, std::byte* to, PixelType to_type,
                    Index count);

}  // namespace ringfold::io
