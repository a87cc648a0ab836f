// Which raw values count, for one pixel type.
#pragma once

#include "base/pixel_type.hpp"
#include "compute/matrix/slab.hpp"

namespace ringfold::kernel {

struct Validity {
  struct Dummy {
    float value;
    float delta;
  };

  Validity(PixelType pixel_type, const matrix::InvalidValues& invalid);

  PixelType type;
  std::vector<Dummy> dummies;

  /// The valid range. For types of up to 32 bits both ends are values of the type.
  double lowest;
  double highest;

  /// Every pixel whose bits, read as an unsigned number, are at most this is valid; -1 if 0 is not. For types
  /// of up to 32 bits.
  Index plain_limit = -1;
};

/// Raw pixels at any alignment to float32, with NaN for the invalid ones.
void pixels_to_floats(const std::byte* pixels, Index count, const Validity& validity, float* values);

}  // namespace ringfold::kernel
