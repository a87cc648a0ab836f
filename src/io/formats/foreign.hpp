// Formats that other programs read and ringfold does not.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Throws Refused, with the format's name and a way out, if the file is in one of them.
void refuse_foreign_format(const Candidate& file);

}  // namespace ringfold::io
