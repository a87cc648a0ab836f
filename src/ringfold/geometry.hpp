// Where the detector and the sample are, in the terms of pyFAI's PONI files. Axis 1 runs along the rows'
// index, and axis 2 along the columns'.
//
//   ringfold::Calibration calibration = ringfold::read_poni("geometry.poni");
//   calibration.pose.distance_m += 0.001;
#pragma once

#include "ringfold/types.hpp"

namespace ringfold {

/// The detector's position: the point of normal incidence, its distance, and three rotations.
struct Pose {
  double distance_m = 0;
  double poni1_m = 0;
  double poni2_m = 0;
  double rot1_rad = 0;
  double rot2_rad = 0;
  double rot3_rad = 0;

  bool operator==(const Pose&) const = default;
};

/// What is absent here comes from the model, or from the frames.
struct DetectorConfig {
  std::string name = "Detector";  ///< A model such as "Eiger4M", or the path of a NeXus detector.
  std::optional<double> pixel1_m{};
  std::optional<double> pixel2_m{};
  std::optional<FrameShape> max_shape{};
  std::optional<FrameShape> binning{};
  std::optional<FrameShape> module_size{};
  std::optional<int> orientation{};
  std::string spline_file{};
  std::string nexus_file{};
  std::string sensor_material{};
  double sensor_thickness_m = 0;

  bool operator==(const DetectorConfig&) const = default;
};

struct Calibration {
  std::string file{};  ///< The file that states it. Paths in `detector` are relative to this file.
  DetectorConfig detector{};
  Pose pose{};
  double wavelength_m = 0;  ///< 0 where none is given.
  bool parallax = false;

  bool operator==(const Calibration&) const = default;
};

/// Reads a PONI file of any version. Remarks about the file are added to `notices`.
RINGFOLD_API Calibration read_poni(const std::string& path, Notices* notices = nullptr);

/// The sample in a grazing-incidence or fibre experiment.
struct Sample {
  double incidence_rad = 0;
  double tilt_rad = 0;
  int orientation = 1;  ///< 1 to 8, as in EXIF.

  bool operator==(const Sample&) const = default;
};

}  // namespace ringfold
