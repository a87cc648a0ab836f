// What to compute from a frame. The defaults are those of the `integrate` command.
//
//   ringfold::Setup setup;
//   setup.detectors[0].calibration = ringfold::read_poni("geometry.poni");
//   setup.outputs[0].npt = 2000;
//   setup.outputs[0].corrections.masks = {{"mask.edf"}};
#pragma once

#include "ringfold/geometry.hpp"

namespace ringfold {

/// One value for each pixel, from a file or from memory.
struct PixelMap {
  std::string path{};  ///< "FILE", "FILE::/dataset" or a pattern. If it is empty, the array below counts.
  FrameShape shape{};
  std::vector<double> values{};  ///< Row by row.

  bool operator==(const PixelMap&) const = default;
};

/// Several masks are joined, and several of the others are averaged.
struct Corrections {
  std::vector<PixelMap> masks{};  ///< A pixel that is not 0 is left out.
  std::vector<PixelMap> darks{};
  std::vector<PixelMap> flats{};
  std::vector<PixelMap> absorption{};
  std::vector<PixelMap> variance{};

  bool operator==(const Corrections&) const = default;
};

/// Steps on each row of a result file, spelt as the options of the same names.
struct Analysis {
  std::string subtract{};  ///< The result file of a blank.
  double subtract_scale = 1;
  std::string baseline{};              ///< "snip:20"
  std::vector<std::string> windows{};  ///< "NAME=A:B"
  std::vector<std::string> fits{};     ///< "NAME=A:B:CENTRE,CENTRE"
  std::vector<std::string> strains{};  ///< "NAME=D0"

  bool operator==(const Analysis&) const = default;
};

/// One result: a pattern, a cake, a sector or a map. Units have pyFAI's names, and an empty one is the
/// default.
struct OutputSetup {
  std::string name{};  ///< A lone output may have none.
  /// Makes it a grazing-incidence map, or a cut through one. Its in-plane axis is the radial one.
  std::optional<Projection> grazing{};
  std::string unit{};  ///< "chi_deg" gives an azimuthal profile.
  std::string azimuth_unit{};
  std::string radial_unit{};  ///< This and the next are of the ring that an azimuthal profile sums.
  Index ring_bins = 100;
  std::optional<Index> npt{};
  std::optional<Index> npt_azim{};  ///< More than one makes a cake.
  std::optional<Interval> radial_range{};
  std::optional<Interval> azimuth_range{};
  std::optional<Split> split{};
  bool cut_at_zero = false;  ///< Azimuths run from 0 to 360 degrees, not from -180 to 180.
  Sample sample{};

  bool solid_angle = true;
  std::optional<Polarization> polarization{};
  double normalization_factor = 1;
  bool detector_mask = true;  ///< Leave out the model's gaps and the input's own pixel_mask.
  Corrections corrections{};  ///< The first output's darks serve all outputs.

  ErrorModel error_model = ErrorModel::none;
  bool poisson_floor = true;  ///< A pixel without counts has the variance 1, as in pyFAI.
  Reducer reducer = Reducer::mean;
  double clip_threshold = 5;
  Index clip_iterations = 5;
  Interval quantiles{0.5, 0.5};  ///< Those between which the median takes the mean.
  bool save_sums = false;
  float empty = 0;  ///< The value of a bin without pixels.
  Analysis analysis{};

  bool operator==(const OutputSetup&) const = default;
};

struct DetectorSetup {
  std::optional<Calibration> calibration{};  ///< Without it, the input must state its geometry.
  Corrections corrections{};                 ///< Masks add to an output's, and the others replace them.

  bool operator==(const DetectorSetup&) const = default;
};

/// Raw values that take a pixel out of the frame in which it holds them, beside the detector's own.
struct ValidPixels {
  std::optional<double> dummy{};
  double delta_dummy = 0;
  std::optional<Interval> range{};
  bool detector_range = true;  ///< Leave out what the input or the detector model calls invalid.
  bool flip_masks = false;     ///< The rows of the given masks are reversed, as in Dioptas's.

  bool operator==(const ValidPixels&) const = default;
};

struct Setup {
  std::vector<DetectorSetup> detectors{1};
  std::vector<OutputSetup> outputs{1};
  ValidPixels valid{};
  bool multi_geometry = false;       ///< Each input is a detector, and their frames are joined.
  std::optional<int> orientation{};  ///< These two override each detector's geometry.
  std::optional<double> wavelength_m{};
  std::vector<std::string> detector_tables{};  ///< Files with more detector models.

  bool operator==(const Setup&) const = default;
};

}  // namespace ringfold
