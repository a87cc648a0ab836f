// pyFAI's JSON, versions 1 to 5, with the keys that ringfold adds to it.
#pragma once

#include <array>

#include "compute/geometry/calibration.hpp"
#include "ringfold/job.hpp"

namespace ringfold::config {

/// The format of the keys that ringfold adds to pyFAI's.
inline constexpr Index config_format = 1;

/// The words for the values of an enumeration, in its order.
inline constexpr std::array<std::string_view, 3> split_names{"no", "bbox", "full"};
inline constexpr std::array<std::string_view, 5> error_model_names{"no", "poisson", "variance", "azimuthal",
                                                                   "hybrid"};
inline constexpr std::array<std::string_view, 3> reducer_names{"mean", "sigma-clip", "median"};

struct CorrectionKind {
  std::vector<PixelMap> Corrections::*member;
  const char* name;
  const char* key;      ///< In a config.
  const char* old_key;  ///< Another spelling of it.
  const char* flag;     ///< The key that switches it off in a config up to version 4.
};

inline constexpr std::array<CorrectionKind, 5> correction_kinds{{
    {&Corrections::masks, "mask", "mask_file", "mask_image", "do_mask"},
    {&Corrections::darks, "dark", "dark_current", "dark_current_image", "do_dark"},
    {&Corrections::flats, "flat", "flat_field", "flat_field_image", "do_flat"},
    {&Corrections::absorption, "absorption", "absorption_file", nullptr, nullptr},
    {&Corrections::variance, "variance", "variance_file", nullptr, nullptr},
}};

/// What the caller will put in the place of the config's own, whose files then need not exist any more.
struct Overrides {
  std::vector<std::string> ponis;
  std::optional<Split> split;
  Corrections corrections;
  bool blank = false;
  std::vector<std::string> monitors;
  std::vector<std::string> copies;
  Motion motion{};
};

/// How to go on while the input is being written. It has no part in the result.
struct Following {
  bool is_on = false;
  std::optional<Index> expect{};  ///< Frames of the input.
  double idle_timeout = 300;      ///< Seconds.
};

struct Config {
  Input input;
  Following following;
  Setup setup{.outputs = {}};      ///< It has outputs only where the config lists several.
  OutputSetup common;              ///< What the top level says of the output.
  std::vector<std::string> files;  ///< The config, and the PONI files that it names.
};

/// These throw Refused.
Config parse_config(std::string_view text, const std::string& file, const Overrides& overrides,
                    Notices& notices);
std::string read_config_text(const std::string& path);

/// What was said of the axes does not carry over between grazing incidence and the other results.
void forget_axes(OutputSetup& output);
bool is_azimuthal_profile(const OutputSetup& output);

}  // namespace ringfold::config
