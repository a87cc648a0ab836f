// Fits a detector model to a calibration and to the frames at hand.
#pragma once

#include "compute/geometry/calibration.hpp"
#include "compute/geometry/model.hpp"

namespace ringfold::geometry {

/// A detector as it recorded the frames at hand.
struct Mounted {
  Detector detector;
  std::vector<std::uint8_t> mask;  ///< Its gaps and borders; empty if it has none.
  /// Where only the frames' shape showed that they are not binned as the calibration was.
  std::optional<FrameShape> inferred_binning;
};

/// `spline` is that of `calibration`, if it names one. Throws Refused unless the frames fit.
Mounted mount(const Model& model, const Calibration& calibration, const std::optional<Spline>& spline,
              FrameShape frames);

}  // namespace ringfold::geometry
