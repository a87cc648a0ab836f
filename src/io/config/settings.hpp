// What the user asked for, from a config and the flags on top of it. Images have not been read yet.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arguments.hpp"
#include "compute/geometry/calibration.hpp"
#include "compute/matrix/plan.hpp"
#include "compute/matrix/slab.hpp"

namespace ringfold::config {

/// The words for the values of an enumeration, in its order.
inline constexpr std::array<std::string_view, 3> split_names{"no", "bbox", "full"};
inline constexpr std::array<std::string_view, 5> error_model_names{"no", "poisson", "variance", "azimuthal",
                                                                   "hybrid"};
inline constexpr std::array<std::string_view, 3> reducer_names{"mean", "sigma-clip", "median"};

template <class Enum, std::size_t count>
std::optional<Enum> value_named(std::string_view name, const std::array<std::string_view, count>& names) {
  for (std::size_t k = 0; k < count; ++k) {
    if (names[k] == name) return static_cast<Enum>(k);
  }
  return std::nullopt;
}

/// Each is a list of "FILE" or "FILE::/dataset". Masks are joined, and the others are averaged.
struct PixelFiles {
  std::vector<std::string> masks;
  std::vector<std::string> darks;
  std::vector<std::string> flats;
  std::vector<std::string> absorption;
  std::vector<std::string> variance;
};

struct PixelFileKind {
  std::vector<std::string> PixelFiles::*member;
  const char* option;
  const char* key;      ///< In a config.
  const char* old_key;  ///< Another spelling of it.
  const char* flag;     ///< The key that switches it off in a config up to version 4.
};

inline constexpr std::array<PixelFileKind, 5> pixel_file_kinds{{
    {&PixelFiles::masks, "mask", "mask_file", "mask_image", "do_mask"},
    {&PixelFiles::darks, "dark", "dark_current", "dark_current_image", "do_dark"},
    {&PixelFiles::flats, "flat", "flat_field", "flat_field_image", "do_flat"},
    {&PixelFiles::absorption, "absorption", "absorption_file", nullptr, nullptr},
    {&PixelFiles::variance, "variance", "variance_file", nullptr, nullptr},
}};

/// Options that other layers read, but that a config holds so as to reproduce a result.
struct CarriedOption {
  enum class Kind { text, datasets, flag };
  const char* option;
  const char* key;
  Kind kind;
};

inline constexpr std::array<CarriedOption, 8> carried_options{{
    {"monitor", "monitor", CarriedOption::Kind::datasets},
    {"copy", "copy", CarriedOption::Kind::datasets},
    {"frames", "frames", CarriedOption::Kind::text},
    {"sum-frames", "sum_frames", CarriedOption::Kind::text},
    {"scan-shape", "scan_shape", CarriedOption::Kind::text},
    {"raw", "raw", CarriedOption::Kind::text},
    {"channel", "channel", CarriedOption::Kind::text},
    {"zigzag", "zigzag", CarriedOption::Kind::flag},
}};

struct OutputSettings {
  std::string name;
  /// A grazing-incidence map, or a cut through one. Its in-plane axis is the radial one.
  std::optional<Projection> grazing;
  std::optional<geometry::Unit> unit;
  std::optional<geometry::Unit> azimuth_unit;
  std::optional<geometry::Unit> radial_unit;  ///< These two are of the ring that an azimuthal profile sums.
  Index ring_bins = 100;
  std::optional<Index> npt;
  std::optional<Index> npt_azim;
  std::optional<Interval> radial_range;
  std::optional<Interval> azimuth_range;
  std::optional<Split> split;
  bool cut_at_zero = false;
  Sample sample;
  bool solid_angle = true;
  std::optional<Polarization> polarization;
  double normalization_factor = 1;
  bool detector_mask = true;
  matrix::OutputRule rule;
  PixelFiles files;  ///< The darks are the same for all outputs.

  /// What was said of the axes does not carry over between grazing incidence and the other results.
  void forget_axes() {
    unit = azimuth_unit = std::nullopt;
    npt = npt_azim = std::nullopt;
    radial_range = azimuth_range = std::nullopt;
  }
};

struct DetectorSettings {
  std::optional<Calibration> calibration;
  PixelFiles files;  ///< Masks add to an output's; the others replace them.
};

struct Settings {
  std::string config_file;
  std::vector<DetectorSettings> detectors{1};
  bool multi_geometry = false;
  std::vector<std::string> detector_tables;
  std::optional<double> dummy;
  double delta_dummy = 0;
  std::optional<Interval> valid_range;
  OutputSettings common;  ///< The one output, unless `outputs` lists several.
  std::vector<OutputSettings> outputs;
  Arguments carried;
  std::vector<std::string> files;  ///< The text files that have been read.
};

/// The format of the keys that ringfold adds to pyFAI's.
inline constexpr Index config_format = 1;

/// These throw Refused. A file that one of the `flags` overrides is not looked for.
Settings parse_config(std::string_view text, const std::string& file, const Arguments& flags,
                      Notices& notices);
/// Only what the config says of `carried` and `multi_geometry`, so no other file is looked for.
Arguments parse_carried_options(std::string_view text, const std::string& file, const Arguments& flags,
                                Notices& notices);
/// Afterwards `outputs` lists every output.
void apply_flags(const Arguments& arguments, Settings& settings, Notices& notices);

Calibration read_poni(const std::string& path, Settings& settings, Notices& notices);

}  // namespace ringfold::config
