// The science options, and how they override a config.
#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "compute/geometry/portable_math.hpp"
#include "io/config/paths.hpp"
#include "io/config/recipe.hpp"
#include "io/config/settings.hpp"

namespace ringfold::config {
namespace {

/// These set a value only if its option was given.
class Flags {
 public:
  explicit Flags(const Arguments& arguments) : arguments_(&arguments) {}

  template <class T, class Parse>
  void read(const std::string& name, T& value, Parse parse) const {
    if (const auto text = arguments_->last(name)) value = parse(*text, fmt::format("--{}", name));
  }

  template <class Enum, class T, std::size_t count>
  void choose(const std::string& name, T& value, const std::array<std::string_view, count>& names) const {
    read(name, value, [&names](const std::string& text, const std::string& what) {
      if (const auto chosen = value_named<Enum>(text == "none" ? "no" : text, names)) return *chosen;
      throw Refused("{}: {} is not one of {}", what, in_quotes(text),
                    join({names.begin(), names.end()}, ", "));
    });
  }

  void set(const std::string& name, bool& value, bool to) const {
    if (arguments_->has(name)) value = to;
  }

 private:
  const Arguments* arguments_;
};

double finite(std::string_view text, const std::string& what) {
  const double value = parse_number(text, what);
  if (!std::isfinite(value)) throw Refused("{}: expected a finite number, found {}", what, in_quotes(text));
  return value;
}

double angle(std::string_view degrees, const std::string& what) {
  return geometry::radians(finite(degrees, what));
}

auto from_one_to(Index most) {
  return [most](std::string_view text, const std::string& what) {
    const Index value = parse_integer(text, what);
    if (value < 1 || value > most)
      throw Refused("{}: {} is outside the limits of 1 to {}", what, value, most);
    return value;
  };
}

std::vector<std::string> two_ends(std::string_view text, const std::string& what) {
  auto ends = split(text, ':');
  if (ends.size() != 2) throw Refused("{}: expected two numbers as A:B, found {}", what, in_quotes(text));
  return ends;
}

Interval interval(std::string_view text, const std::string& what) {
  const auto ends = two_ends(text, what);
  return {finite(ends[0], what), finite(ends[1], what)};
}

/// Either end may be left out.
Interval open_interval(std::string_view text, const std::string& what) {
  const auto ends = two_ends(text, what);
  const auto end = [&what](const std::string& word, double otherwise) {
    return trim(word).empty() ? otherwise : parse_number(word, what);
  };
  return {end(ends[0], -HUGE_VAL), end(ends[1], HUGE_VAL)};
}

void override_axes(const Flags& flags, OutputSettings& output) {
  flags.read("grazing-incidence", output.grazing,
             [&output](const std::string& text, const std::string& /*what*/) {
               if (!output.grazing) {
                 output.forget_axes();
                 output.split.reset();
               }
               return text == "in-plane"       ? Projection::radial_profile
                      : text == "out-of-plane" ? Projection::azimuthal_profile
                                               : Projection::map;
             });
  flags.read("npt", output.npt, from_one_to(limits::bins));
  flags.read("npt-azim", output.npt_azim, from_one_to(limits::bins));
  flags.read("unit", output.unit, geometry::find_unit);
  flags.read("azimuth-unit", output.azimuth_unit, geometry::find_unit);
  flags.read("radial-unit", output.radial_unit, geometry::find_unit);
  flags.read("radial-range", output.radial_range, interval);
  flags.read("azimuth-range", output.azimuth_range, interval);
  flags.choose<Split>("split", output.split, split_names);
  flags.set("chi-discontinuity-at-0", output.cut_at_zero, true);
  flags.read("incidence-angle", output.sample.incidence_rad, angle);
  flags.read("tilt-angle", output.sample.tilt_rad, angle);
  flags.read("sample-orientation", output.sample.orientation, from_one_to(8));
}

/// A range is in its axis's unit, so the config's range means something else under another unit.
void check_unit_change(const Arguments& arguments, const OutputSettings& output, Notices& notices) {
  const auto name = arguments.last("unit");
  if (!name || !output.unit || !output.radial_range || arguments.has("radial-range")) return;
  if (arguments.has("grazing-incidence") || geometry::find_unit(*name, "--unit").name == output.unit->name)
    return;
  notices.push_back(
      fmt::format("the config's radial range was for {} and is now read in the new unit; give --radial-range "
                  "if that is not meant",
                  output.unit->name));
}

void override_corrections(const Flags& flags, OutputSettings& output) {
  flags.set("no-solid-angle", output.solid_angle, false);
  flags.set("no-detector-mask", output.detector_mask, false);
  flags.read("normalization-factor", output.normalization_factor, finite);
  const double offset = output.polarization ? output.polarization->offset_rad : 0;
  flags.read("polarization", output.polarization, [offset](const std::string& text, const std::string& what) {
    return Polarization{finite(text, what), offset};
  });
  flags.read("polarization-offset", output.polarization,
             [&output](const std::string& text, const std::string& what) {
               if (!output.polarization)
                 throw Refused("{} has no effect without --polarization; give both", what);
               return Polarization{output.polarization->factor, angle(text, what)};
             });
}

void override_rule(const Flags& flags, matrix::OutputRule& rule) {
  flags.choose<ErrorModel>("error-model", rule.error_model, error_model_names);
  flags.choose<Reducer>("reducer", rule.reducer, reducer_names);
  flags.set("no-poisson-floor", rule.poisson_floor, false);
  flags.set("save-sums", rule.save_sums, true);
  flags.read("clip-threshold", rule.clip_threshold, finite);
  flags.read("clip-iterations", rule.clip_iterations, parse_integer);
  flags.read("empty", rule.empty, parse_number);
  Interval quantiles{rule.quantile_low, rule.quantile_high};
  flags.read("percentile", quantiles, [](const std::string& text, const std::string& what) {
    const Interval percent =
        interval(text.find(':') == std::string::npos ? fmt::format("{}:{}", text, text) : text, what);
    return Interval{percent.low / 100, percent.high / 100};
  });
  rule.quantile_low = quantiles.low;
  rule.quantile_high = quantiles.high;
}

void override_geometries(const Arguments& arguments, Settings& settings, Notices& notices) {
  const auto ponis = arguments.all("poni");
  if (ponis.size() > 1 && !settings.multi_geometry) {
    throw Refused(
        "--poni is given {} times; give it once, or add --multi-geometry to join several detectors or "
        "positions in one pattern",
        ponis.size());
  }
  if (!ponis.empty()) settings.detectors.resize(ponis.size());
  for (std::size_t k = 0; k < ponis.size(); ++k)
    settings.detectors[k].calibration = read_poni(ponis[k], settings, notices);
}

void override_files(const Arguments& arguments, const PixelFileKind& kind, Settings& settings,
                    Notices& notices) {
  std::vector<std::string> specs = arguments.all(kind.option);
  if (specs.empty()) return;
  for (std::string& spec : specs) {
    if (file_part(spec).empty()) throw Refused("--{}: {} names no file", kind.option, in_quotes(spec));
    spec = absolute_spec(spec);
  }
  const bool one_each = settings.multi_geometry && specs.size() > 1;
  if (one_each && specs.size() != settings.detectors.size()) {
    throw Refused(
        "--{} is given {} times; with --multi-geometry, give it once for all inputs or once for each of the "
        "{}",
        kind.option, specs.size(), settings.detectors.size());
  }
  if (one_each) notices.push_back(fmt::format("taking one --{} for each input, in their order", kind.option));
  const std::vector<std::string> none;
  for (std::size_t k = 0; k < settings.detectors.size(); ++k) {
    settings.detectors[k].files.*kind.member = one_each ? std::vector{specs[k]} : none;
  }
  for (OutputSettings& output : settings.outputs) output.files.*kind.member = one_each ? none : specs;
}

/// Sectors take the place of the plain pattern, but stand beside a cake or a config's outputs.
void list_outputs(const Arguments& arguments, Settings& settings) {
  const auto sectors = arguments.all("sector");
  const OutputSettings& common = settings.common;
  if (settings.outputs.empty() && (sectors.empty() || common.npt_azim.value_or(1) > 1)) {
    settings.outputs.push_back(common);
    if (!sectors.empty()) settings.outputs[0].name = "cake";
  }
  if (settings.outputs.empty() && arguments.has("azimuth-range")) {
    throw Refused("--azimuth-range has no effect beside --sector; give it as one more --sector");
  }
  if (!sectors.empty() && common.grazing)
    throw Refused("--sector does not apply to grazing incidence; drop it");
  for (std::size_t k = 0; k < sectors.size(); ++k) {
    OutputSettings& sector = settings.outputs.emplace_back(common);
    sector.name = fmt::format("sector_{}", k);
    sector.npt_azim.reset();
    sector.azimuth_range = interval(sectors[k], "--sector");
  }
}

/// A flag that no output heeds means that the result is not the one that the user has in mind.
void refuse_idle_flags(const Arguments& arguments, const std::vector<OutputSettings>& outputs) {
  const auto require = [&](const char* flag, const char* needed, auto heeds) {
    if (arguments.has(flag) && std::none_of(outputs.begin(), outputs.end(), heeds))
      throw Refused("--{} has no effect without {}; give both", flag, needed);
  };
  const auto clips = [](const OutputSettings& output) { return output.rule.reducer == Reducer::sigma_clip; };
  require("clip-threshold", "--reducer sigma-clip", clips);
  require("clip-iterations", "--reducer sigma-clip", clips);
  require("percentile", "--reducer median",
          [](const OutputSettings& output) { return output.rule.reducer == Reducer::median; });
  require("radial-unit", "--unit chi_deg",
          [](const OutputSettings& output) { return output.unit && is_azimuth(output.unit->quantity); });
  require("azimuth-unit", "--npt-azim",
          [](const OutputSettings& output) { return output.grazing || output.npt_azim.value_or(1) > 1; });
}

}  // namespace

std::vector<Option> options() {
  constexpr auto path = Option::Kind::path;
  constexpr auto plain = Option::Kind::plain;
  return {
      {"poni", "FILE", "pyFAI's geometry. Default: that of --config, or else of a Dectris or NXmx master.",
       path, true},
      {"config", "FILE", "pyFAI's JSON. Flags override it, and its key \"outputs\" lists several results.",
       path},
      {"multi-geometry", "", "Join the inputs, each with its own --poni, in one result for each frame."},
      {"orientation", "1|2|3|4", "Override the geometry's orientation. Dioptas's older files need 2."},
      {"wavelength", "METRES", "Override the geometry's wavelength."},
      {"detector-table", "FILE", "More detector models, in the form of config/detectors.json.", path, true},
      {"npt", "N", "Radial bins. Default: 1000."},
      {"npt-azim", "N", "Azimuthal bins. More than one makes a cake."},
      {"unit", "UNIT",
       "q_nm^-1 (default), q_A^-1, 2th_deg or another of pyFAI's. chi_deg gives an azimuthal profile."},
      {"azimuth-unit", "UNIT", "The second axis of a cake or map. Default: chi_deg."},
      {"radial-unit", "UNIT", "The unit of --radial-range in an azimuthal profile. Default: q_nm^-1."},
      {"split", "full|bbox|no", "Pixel splitting. Default: full; no for sigma-clip and grazing incidence."},
      {"radial-range", "A:B", "In the unit. Default: all pixels that are not masked."},
      {"azimuth-range", "A:B", "In degrees; it may run across 180. In --azimuth-unit, if that is no angle."},
      {"sector", "A:B", "A pattern of this azimuth range, named sector_0, sector_1 and so on.", plain, true},
      {"chi-discontinuity-at-0", "", "Azimuths run from 0 to 360 degrees, not from -180 to 180."},
      {"grazing-incidence", "map|in-plane|out-of-plane",
       "A grazing-incidence or fibre map of qoop (azimuthal options) against qip (radial ones), or a cut "
       "through it."},
      {"incidence-angle", "DEGREES", "Between the beam and the sample's surface. Default: 0."},
      {"tilt-angle", "DEGREES", "Of the sample, about the beam. Default: 0."},
      {"sample-orientation", "N", "1 to 8, as in pyFAI. Default: 1."},
      {"mask", "FILE", "Leave out the pixels where it is not 0. Several are joined.", path, true},
      {"no-detector-mask", "", "Keep the pixels of the model's gaps and of the input's pixel_mask."},
      {"dark", "FILE", "Subtract this image. Several are averaged.", path, true},
      {"flat", "FILE", "The pixels' relative response. Several are averaged.", path, true},
      {"absorption", "FILE", "Each pixel's transmission.", path, true},
      {"polarization", "P", "Correct for a polarization factor from -1 to 1. Default: no correction."},
      {"polarization-offset", "DEGREES", "Added to the azimuth in the polarization correction. Default: 0."},
      {"no-solid-angle", "", "Do not correct for each pixel's solid angle."},
      {"normalization-factor", "X", "Divide every result by this. Default: 1."},
      {"dummy", "V",
       "Leave a pixel out of a frame in which it holds this, beside the detector's own invalid values."},
      {"delta-dummy", "D", "The tolerance of --dummy. Default: 0."},
      {"valid-range", "MIN:MAX",
       "Leave a pixel out of a frame in which it lies outside this. An end may be empty."},
      {"error-model", "poisson|azimuthal|hybrid|variance|no", "Write I_errors. Default: no."},
      {"variance", "FILE", "One image of each pixel's variance, for the error model of that name.", path,
       true},
      {"no-poisson-floor", "",
       "Give a pixel without counts no variance. pyFAI gives it 1, which inflates sparse errors."},
      {"reducer", "mean|sigma-clip|median", "How a bin's pixels become one value. Default: mean."},
      {"clip-threshold", "X",
       "Clip beyond this many standard deviations, or Chauvenet's limit if higher. Default: 5."},
      {"clip-iterations", "N", "Clip at most this often. Default: 5."},
      {"percentile", "P[:Q]", "What the median takes: one percentile, or the mean between two. Default: 50."},
      {"empty", "V", "The value of a bin without pixels; nan works. Default: 0."},
      {"save-sums", "", "Also write the sums of signal, normalisation, variance and pixel count."},
  };
}

void apply_flags(const Arguments& arguments, Settings& settings, Notices& notices) {
  const Flags flags(arguments);
  flags.set("multi-geometry", settings.multi_geometry, true);
  override_geometries(arguments, settings, notices);
  for (const std::string& table : arguments.all("detector-table"))
    settings.detector_tables.push_back(absolute_spec(table));
  flags.read("dummy", settings.dummy, parse_number);
  flags.read("delta-dummy", settings.delta_dummy, finite);
  if (arguments.has("delta-dummy") && !settings.dummy)
    throw Refused("--delta-dummy has no effect without --dummy; give both");
  flags.read("valid-range", settings.valid_range, open_interval);

  const auto override_output = [&](OutputSettings& output) {
    check_unit_change(arguments, output, notices);
    override_axes(flags, output);
    override_corrections(flags, output);
    override_rule(flags, output.rule);
  };
  override_output(settings.common);
  for (OutputSettings& output : settings.outputs) override_output(output);
  list_outputs(arguments, settings);
  refuse_idle_flags(arguments, settings.outputs);
  for (const PixelFileKind& kind : pixel_file_kinds) override_files(arguments, kind, settings, notices);
  settings.carried = arguments;
}

Calibration read_poni(const std::string& path, Settings& settings, Notices& notices) {
  settings.files.push_back(path);
  return geometry::parse_poni(read_text_file(path, limits::header_bytes), path, notices);
}

}  // namespace ringfold::config
