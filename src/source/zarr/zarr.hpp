#pragma once

#include "source/format.hpp"

namespace ringfold::source {

/// Zarr 2 and 3, in a folder or a ZIP archive, and so HyperSpy's .zspy.
Format zarr_format();

}  // namespace ringfold::source
