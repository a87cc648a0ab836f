// Uncompressed frames of one size, each with a header and a footer of one size.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Any file, as --raw describes it.
Format described_raw_format();

Format seq_format();
Format blo_format();
Format tvips_format();
Format mib_format();
Format empad_format();

}  // namespace ringfold::io
