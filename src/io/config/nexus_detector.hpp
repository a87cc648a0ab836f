// A detector that pyFAI has saved as a NeXus file.
#pragma once

#include "io/config/detector.hpp"

namespace ringfold::config {

/// Completes the calibration with the file's sensor. Throws Refused.
LoadedDetector read_nexus_detector(Calibration& calibration, FrameShape frames, Notices& notices);

}  // namespace ringfold::config
