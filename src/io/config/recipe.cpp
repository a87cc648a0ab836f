#include "io/config/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/config/output_plan.hpp"
#include "io/config/paths.hpp"
#include "io/config/pixel_arrays.hpp"
#include "io/config/record.hpp"

namespace ringfold::config {
namespace {

constexpr Index max_outputs = 1024;

std::string read_config_text(const std::string& path) {
  std::string text = read_text_file(path, limits::header_bytes);
  if (lower_case(text).find("\nponi1:") != std::string::npos)
    throw Refused("{} is a PONI file, not JSON; give it with --poni", path);
  return text;
}

Settings read_settings(const Arguments& arguments, std::size_t inputs, Notices& notices) {
  Settings settings;
  if (const auto path = arguments.last("config"))
    settings = parse_config(read_config_text(*path), *path, arguments, notices);
  if (settings.detectors.size() == 1 && !settings.detectors[0].calibration) settings.detectors.resize(inputs);
  apply_flags(arguments, settings, notices);
  if (settings.detectors.size() != inputs) {
    throw Refused(
        "--multi-geometry needs one geometry for each input, but there are {} for {}; give one --poni for "
        "each input, in the same order",
        settings.detectors.size(), inputs);
  }
  limits::check(std::ssize(settings.outputs), max_outputs, "the outputs");
  std::set<std::string> names;
  for (const OutputSettings& output : settings.outputs) {
    if (!names.insert(output.name).second) {
      throw Refused("{}: two outputs have the name {}; rename one", settings.config_file,
                    in_quotes(output.name));
    }
  }
  return settings;
}

matrix::InvalidValues invalid_values(const Settings& settings, const LoadedDetector& detector) {
  matrix::InvalidValues invalid;
  if (detector.dummy) invalid.dummies.push_back(*detector.dummy);
  if (settings.delta_dummy < 0)
    throw Refused("--delta-dummy {:g} is negative; give 0 or more", settings.delta_dummy);
  // What is not finite is invalid anyway.
  if (settings.dummy && std::isfinite(*settings.dummy))
    invalid.dummies.push_back({*settings.dummy, settings.delta_dummy, false});
  if (const auto& range = settings.valid_range) {
    if (!(range->low <= range->high)) {
      throw Refused("--valid-range {:g}:{:g} holds no value; give the lower end first", range->low,
                    range->high);
    }
    invalid.valid_min = range->low;
    invalid.valid_max = range->high;
  }
  return invalid;
}

void check_needs(const matrix::Plan& plan, const geometry::Geometry& geometry, const std::string& file) {
  for (const matrix::OutputPlan& output : plan.outputs) {
    for (const geometry::Unit* unit : {&output.radial.unit, &output.azimuthal.unit}) {
      if (geometry.wavelength_m > 0 || !needs_wavelength(unit->quantity)) continue;
      throw Refused("{} has no wavelength, which {} needs; give --wavelength in metres, or {} 2th_deg", file,
                    unit->name, output.layout == Projection::azimuthal_profile ? "--radial-unit" : "--unit");
    }
    if (plan.multi_geometry && output.solid_angle && geometry.detector.pixel1_m == 0) {
      throw Refused("{}: --multi-geometry needs the pixel size; add pixel_size to the NeXus detector", file);
    }
  }
}

void add_detector(Settings& settings, const Input& input, const geometry::ModelTable& models, Recipe& recipe,
                  FileHashes& hashes, Notices& notices) {
  const std::size_t index = recipe.plan.detectors.size();
  Calibration calibration = choose_calibration(settings, index, input, settings.carried, notices);
  LoadedDetector loaded = load_detector(calibration, models, input.shape, hashes, notices);
  check_needs(recipe.plan, loaded.geometry, calibration.file);
  settings.detectors[index].calibration = calibration;
  recipe.detector_names.push_back(calibration.detector.name);
  recipe.invalid.push_back(invalid_values(settings, loaded));

  PixelArrays arrays(input, loaded, recipe.invalid.back(), recipe.plan, hashes, notices);
  const PixelFiles& own = settings.detectors[index].files;
  const auto image = [&](const OutputSettings& output, auto kind, const std::string& role) {
    const auto& given = (own.*kind).empty() ? output.files.*kind : own.*kind;
    return arrays.mean(given.empty() ? loaded.files.*kind : given, role);
  };
  for (std::size_t k = 0; k < settings.outputs.size(); ++k) {
    const OutputSettings& output = settings.outputs[k];
    std::vector<std::string> masks = output.files.masks;
    masks.insert(masks.end(), own.masks.begin(), own.masks.end());
    recipe.plan.outputs[k].maps.push_back({arrays.mask(masks, output.detector_mask),
                                           image(output, &PixelFiles::flats, "flat"),
                                           image(output, &PixelFiles::absorption, "absorption"),
                                           image(output, &PixelFiles::variance, "variance")});
  }
  const auto dark = image(settings.outputs[0], &PixelFiles::darks, "dark");
  recipe.plan.detectors.push_back({std::move(loaded.geometry), dark});
}

}  // namespace

Arguments with_config(const Arguments& given, Notices& notices) {
  const auto path = given.last("config");
  if (!path) return given;

  Arguments all = given;
  for (const auto& option : parse_carried_options(read_config_text(*path), *path, given, notices).options) {
    if (!given.has(option.first)) all.options.push_back(option);
  }
  return all;
}

Recipe resolve(const Arguments& arguments, std::span<const Input> inputs, Notices& notices) {
  Notices found;
  Settings settings = read_settings(arguments, inputs.size(), found);
  FileHashes hashes;
  geometry::ModelTable models;
  for (const std::string& path : settings.detector_tables) {
    const std::string text = read_config_text(path);
    models.add(text, path);
    hashes[path] = checksum(std::as_bytes(std::span(text)));
  }

  Recipe recipe;
  recipe.plan.multi_geometry = settings.multi_geometry;
  for (const OutputSettings& output : settings.outputs) {
    recipe.names.push_back(output.name);
    recipe.plan.outputs.push_back(plan_output(output, found));
  }
  for (const Input& input : inputs) add_detector(settings, input, models, recipe, hashes, found);
  for (std::size_t k = 0; k < settings.outputs.size(); ++k) {
    recipe.rules.push_back(rule_of(settings.outputs[k], recipe.plan.outputs[k], found));
    note_range_off_detector(settings.outputs[k], recipe.plan.outputs[k], recipe.plan.detectors, found);
  }
  record(settings, hashes, recipe);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (const auto& mask = inputs[k].pixel_mask) {
      recipe.fingerprint.emplace_back(fmt::format("pixel_mask of input {}", k),
                                      hash_text(checksum(std::as_bytes(std::span(mask->values)))));
    }
  }
  recipe.files = settings.files;
  for (const auto& entry : hashes) recipe.files.push_back(file_part(entry.first));
  for (const std::string& notice : found) {
    if (std::find(notices.begin(), notices.end(), notice) == notices.end()) notices.push_back(notice);
  }
  return recipe;
}

}  // namespace ringfold::config
