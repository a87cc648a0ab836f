// What `reduce` is asked for.
#pragma once

#include <array>

#include "compute/matrix/slab.hpp"

namespace ringfold::reduce {

struct Operations {
  bool sum = false;
  bool max = false;
  bool frame_sum = false;
  bool com = false;
  /// In pixels from the centre: the inner radius belongs to the ring, the outer does not.
  std::vector<Interval> annuli;
  std::optional<std::array<double, 2>> center;  ///< Row and column; the middle of the first pixel is 0, 0.

  bool wants_images() const { return sum || max; }
  bool wants_frame_values() const { return frame_sum || com || !annuli.empty(); }
};

/// The operations, with what the input decides.
struct Request : Operations {
  FrameShape shape;
  PixelType type = PixelType::u32;
  std::vector<std::uint8_t> mask;  ///< One value for each pixel; 1 leaves it out.
  matrix::InvalidValues invalid;

  std::array<double, 2> middle() const {
    return center.value_or(std::array{(shape.rows - 1) / 2.0, (shape.columns - 1) / 2.0});
  }
  void fields(auto& visit) { visit(sum, max, frame_sum, com, annuli, center, shape, type, mask, invalid); }
};

}  // namespace ringfold::reduce
