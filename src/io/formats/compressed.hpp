#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Any format that `can_be_compressed`, in a file that ends in .gz or .bz2.
Format compressed_format();

}  // namespace ringfold::io
