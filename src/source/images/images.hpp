// Formats of one or a few frames to a file.
#pragma once

#include "source/format.hpp"

namespace ringfold::source {

Format edf_format();
Format cbf_format();
Format tiff_format();
Format fit2d_mask_format();

}  // namespace ringfold::source
