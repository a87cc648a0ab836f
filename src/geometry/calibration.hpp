// A geometry as a PONI file or pyFAI's JSON states it, before any file that it names has been read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json_value.hpp"
#include "geometry/geometry.hpp"

namespace ringfold::geometry {

/// What is absent here comes from the model, or from the frames.
struct DetectorConfig {
  std::string name = "Detector";  ///< A model, or the path of a NeXus detector.
  std::optional<double> pixel1_m;
  std::optional<double> pixel2_m;
  std::optional<FrameShape> max_shape;
  std::optional<FrameShape> binning;
  std::optional<FrameShape> module_size;
  std::optional<int> orientation;
  std::string spline_file;
  std::string nexus_file;
  std::string sensor_material;
  double sensor_thickness_m = 0;
};

struct Calibration {
  std::string file;  ///< That states it. Paths in it are relative to this file.
  DetectorConfig detector;
  Pose pose;
  double wavelength_m = 0;  ///< 0 where none is given.
  bool parallax = false;
};

/// These throw Refused.
Calibration parse_poni(std::string_view text, const std::string& file, Notices& notices);

/// Takes the geometry keys that `object` has; `start` supplies the others.
Calibration read_calibration(const JsonValue& object, const std::string& file,
                             const std::optional<Calibration>& start = {});

/// The keys that read_calibration() looks at.
std::vector<std::string> calibration_keys();
/// Whether `object` has a number for the detector's position.
bool states_calibration(const JsonValue& object);

/// Refuses values that no experiment has, which are mostly in another unit. `what` starts the message.
double checked_wavelength(double wavelength_m, const std::string& what);

}  // namespace ringfold::geometry
