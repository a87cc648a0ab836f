// A geometry as a PONI file or pyFAI's JSON states it, before any file that it names has been read.
#pragma once

#include "base/json_value.hpp"
#include "compute/geometry/geometry.hpp"

namespace ringfold::geometry {

/// These throw Refused.
Calibration parse_poni(std::string_view text, const std::string& file, Notices& notices);

/// Takes the geometry keys that `object` has; `start` supplies the others.
Calibration read_calibration(const JsonValue& object, const std::string& file,
                             const std::optional<Calibration>& start = {});

/// The detector of a goniometer file of any version.
DetectorConfig read_goniometer_detector(const JsonValue& object);

/// The keys that read_calibration() looks at.
std::vector<std::string> calibration_keys();
/// Whether `object` has a number for the detector's position.
bool states_calibration(const JsonValue& object);

/// Refuses values that no experiment has, which are mostly in another unit. `what` starts the message.
double checked_wavelength(double wavelength_m, const std::string& what);

}  // namespace ringfold::geometry
