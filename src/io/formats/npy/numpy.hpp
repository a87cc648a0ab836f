#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

Format npy_format();
Format npz_format();

}  // namespace ringfold::io
