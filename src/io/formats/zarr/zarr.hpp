#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Zarr 2 and 3, in a folder or a ZIP archive, and so HyperSpy's .zspy.
Format zarr_format();

}  // namespace ringfold::io
