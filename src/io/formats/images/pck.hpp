#pragma once

#include <cstdint>
#include <span>

#include "base/types.hpp"

namespace ringfold::io {

/// Version 1 of CCP4's packing: each 16-bit pixel is its difference from the mean of four neighbours before
/// it, in runs of one bit width. `columns` is at least 2. Throws CorruptData where `packed` ends too soon.
/// Returns the bytes that were used.
Index decode_pck(ByteView packed, Index columns, std::span<std::uint16_t> pixels);

}  // namespace ringfold::io
