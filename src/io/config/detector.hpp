// From a calibration to a geometry: the detector's model and the files that describe it.
#pragma once

#include <map>

#include "compute/geometry/model.hpp"
#include "io/config/config.hpp"
#include "io/config/resolve.hpp"

namespace ringfold::config {

/// A hash of what each file holds, by its name.
using FileHashes = std::map<std::string, std::uint64_t>;

struct LoadedDetector {
  geometry::Geometry geometry;
  std::vector<std::uint8_t> mask;  ///< Empty if the model has none.
  std::optional<matrix::InvalidValues::Dummy> dummy;
  Corrections corrections;  ///< Images that are part of the detector's description.
};

/// The given calibration or else the input's own, with the overrides of the setup. These throw Refused.
Calibration choose_calibration(const Setup& setup, std::size_t detector, const FrameSource& source,
                               Notices& notices);

/// Leaves the calibration with the paths at which its files were found.
LoadedDetector load_detector(Calibration& calibration, const geometry::ModelTable& models, FrameShape frames,
                             FileHashes& hashes, Notices& notices);

/// For a detector that pyFAI has saved as a NeXus file. Completes the calibration with the file's sensor.
/// Throws Refused.
LoadedDetector read_nexus_detector(Calibration& calibration, FrameShape frames, Notices& notices);

}  // namespace ringfold::config
