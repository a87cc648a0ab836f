// What `reduce` is asked for.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/arguments.hpp"
#include "compute/matrix/slab.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::reduce {

/// In pixels from the centre: the inner radius belongs to the ring, the outer does not.
struct Annulus {
  double inner = 0;
  double outer = 0;

  void fields(auto& visit) { visit(inner, outer); }
};

struct Request {
  bool sum = false;
  bool max = false;
  bool frame_sum = false;
  bool com = false;
  std::vector<Annulus> annuli;
  std::array<double, 2> center{};  ///< Row and column; the middle of the first pixel is 0, 0.

  FrameShape shape;
  std::vector<std::uint8_t> mask;  ///< One value for each pixel; 1 leaves it out.
  matrix::InvalidValues invalid;

  bool wants_images() const { return sum || max; }
  bool wants_frame_values() const { return frame_sum || com || !annuli.empty(); }
  void fields(auto& visit) { visit(sum, max, frame_sum, com, annuli, center, shape, mask, invalid); }
};

std::vector<Option> request_options();

/// Reads the masks. Throws Refused.
Request read_request(const Arguments& arguments, const io::StackInfo& input, Notices& notices);

}  // namespace ringfold::reduce
