// A detector that pyFAI has saved as a NeXus file.
#pragma once

#include "recipe/detector.hpp"

namespace ringfold::recipe {

/// Completes the calibration with the file's sensor. Throws Refused.
LoadedDetector read_nexus_detector(geometry::Calibration& calibration, FrameShape frames, Notices& notices);

}  // namespace ringfold::recipe
