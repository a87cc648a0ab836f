#pragma once

#include "source/format.hpp"

namespace ringfold::source {

Format npy_format();
Format npz_format();

}  // namespace ringfold::source
