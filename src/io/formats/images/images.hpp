// Formats of one or a few frames to a file.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

Format edf_format();
Format cbf_format();
Format tiff_format();
Format fit2d_mask_format();

}  // namespace ringfold::io
