#pragma once

#include "source/format.hpp"

namespace ringfold::source {

/// HDF5 in all its dialects: NeXus, Dectris, Lima, BLISS and HyperSpy.
Format hdf5_format();

}  // namespace ringfold::source
