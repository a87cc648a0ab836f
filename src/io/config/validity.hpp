// The one rule for which raw values count, in every command.
#pragma once

#include "io/config/detector.hpp"

namespace ringfold::config {

/// `detector` is null for a command that knows no detector model. Throws Refused.
matrix::InvalidValues invalid_values(const ValidPixels& valid, const FrameSource& source,
                                     const LoadedDetector* detector);

}  // namespace ringfold::config
