// Formats of one or a few frames to a file.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

Format edf_format();
Format cbf_format();
Format tiff_format();
/// The same reader, for folders of .gel files.
Format gel_format();
Format smv_format();
Format bruker_format();
Format mar345_format();
Format ge_format();
Format fit2d_mask_format();

}  // namespace ringfold::io
