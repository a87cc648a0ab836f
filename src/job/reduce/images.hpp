// The sum and the maximum over the frames, pixel by pixel.
#pragma once

#include "compute/kernel/validity.hpp"
#include "job/reduce/request.hpp"

namespace ringfold::reduce {

/// An image that is not wanted is empty.
struct Images {
  std::vector<double> sum;
  std::vector<double> max;
  std::vector<std::uint32_t> valid_frames;

  void fields(auto& visit) { visit(sum, max, valid_frames); }
};

Images blank_images(const Request& request);

/// Adds the valid pixels of one frame.
void add_frame(Images& images, ByteView pixels, const kernel::Validity& validity);

void add_images(Images& images, const Images& other);

/// NaN where a pixel is masked or was never valid.
void blank_invalid_pixels(const Request& request, Images& images);

}  // namespace ringfold::reduce
