// The sum and the maximum over the frames, pixel by pixel.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compute/kernel/validity.hpp"
#include "job/reduce/request.hpp"
#include "mpi/communicator.hpp"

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

/// Collective. Leaves the images of all ranks' frames on the root, with NaN where a pixel is masked or was
/// never valid.
void combine(const mpi::Communicator& ranks, const Request& request, Images& images);

}  // namespace ringfold::reduce
