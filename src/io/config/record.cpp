#include "io/config/record.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/config/paths.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::config {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no words for NaN and the infinities, so they go in quotes.
Json number(double value) { return std::isfinite(value) ? Json(value) : Json(number_text(value)); }

Json range_of(const std::optional<Interval>& range) {
  return range ? Json::array({number(range->low), number(range->high)}) : Json();
}

Json shape_of(FrameShape shape) { return Json::array({shape.rows, shape.columns}); }

template <class Enum, std::size_t count>
std::string name_of(Enum value, const std::array<std::string_view, count>& names) {
  return std::string(names.at(static_cast<std::size_t>(value)));
}

std::string text_of(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json poni_of(const Calibration& calibration, int orientation) {
  const DetectorConfig& detector = calibration.detector;
  Json config{{"orientation", orientation}};
  if (detector.pixel1_m) config["pixel1"] = *detector.pixel1_m;
  if (detector.pixel2_m) config["pixel2"] = *detector.pixel2_m;
  if (detector.max_shape) config["max_shape"] = shape_of(*detector.max_shape);
  if (detector.binning) config["binning"] = shape_of(*detector.binning);
  if (detector.module_size) config["module_size"] = shape_of(*detector.module_size);
  if (!detector.spline_file.empty()) config["splineFile"] = detector.spline_file;
  if (!detector.nexus_file.empty()) config["filename"] = detector.nexus_file;
  if (!detector.sensor_material.empty())
    config["sensor"] = {{"material", detector.sensor_material}, {"thickness", detector.sensor_thickness_m}};
  const Pose& pose = calibration.pose;
  Json poni{{"poni_version", calibration.parallax ? 3 : 2.1},
            {"detector", detector.name},
            {"detector_config", config},
            {"dist", pose.distance_m},
            {"poni1", pose.poni1_m},
            {"poni2", pose.poni2_m},
            {"rot1", pose.rot1_rad},
            {"rot2", pose.rot2_rad},
            {"rot3", pose.rot3_rad}};
  if (calibration.wavelength_m > 0) poni["wavelength"] = calibration.wavelength_m;
  if (calibration.parallax) poni["parallax"] = true;
  return poni;
}

void add_files(const Corrections& files, bool with_darks, Json& object) {
  for (const CorrectionKind& kind : correction_kinds) {
    std::vector<std::string> specs;
    for (const PixelMap& map : files.*kind.member) specs.push_back(map.path);
    if (specs.empty() || (kind.member == &Corrections::darks && !with_darks)) continue;
    object[kind.key] = specs.size() == 1 ? Json(specs[0]) : Json(specs);
  }
}

Json unit_of(const geometry::Unit& unit, const Sample& sample) {
  if (!needs_sample(unit.quantity)) return unit.name;
  return {{"name", unit.name},
          {"incident_angle", sample.incidence_rad},
          {"tilt_angle", sample.tilt_rad},
          {"sample_orientation", sample.orientation}};
}

Json axes_of(const matrix::OutputPlan& plan, bool grazing) {
  const Json radial_unit = unit_of(plan.radial.unit, plan.sample);
  const Json azimuthal_unit = unit_of(plan.azimuthal.unit, plan.sample);
  if (grazing) {
    return {{"integrator_class", "FiberIntegrator"},
            {"npt_ip", plan.radial.bins},
            {"npt_oop", plan.azimuthal.bins},
            {"unit_ip", radial_unit},
            {"unit_oop", azimuthal_unit},
            {"ip_range", range_of(plan.radial.range)},
            {"oop_range", range_of(plan.azimuthal.range)},
            {"integration_1d", plan.layout != Projection::map},
            {"vertical_integration", plan.layout != Projection::radial_profile}};
  }
  const bool is_profile = plan.layout == Projection::azimuthal_profile;
  Json axes{{"nbpt_rad", is_profile ? plan.azimuthal.bins : plan.radial.bins},
            {"nbpt_azim", plan.layout == Projection::map ? plan.azimuthal.bins : 1},
            {"unit", is_profile ? azimuthal_unit : radial_unit},
            {"radial_range", range_of(plan.radial.range)},
            {"azimuth_range", range_of(plan.azimuthal.range)}};
  if (is_profile) {
    axes["integrator_method"] = "integrate_radial";
    axes["extra_options"] = {{"npt_rad", plan.radial.bins}, {"radial_unit", radial_unit}};
  } else if (azimuthal_unit != "chi_deg") {
    axes["azimuth_unit"] = azimuthal_unit;
  }
  return axes;
}

void add_reducer(const matrix::OutputRule& rule, Json& object) {
  if (rule.reducer == Reducer::sigma_clip) {
    object["integrator_method"] = "sigma_clip";
    object["extra_options"] = {{"thres", rule.clip_threshold}, {"max_iter", rule.clip_iterations}};
  } else if (rule.reducer == Reducer::median) {
    object["integrator_method"] = "medfilt1d_ng";
    // pyFAI reads percentiles only, but they do not always give the same quantiles back.
    const auto survives = [](double quantile) { return quantile * 100 / 100 == quantile; };
    const double whole = survives(rule.quantile_low) && survives(rule.quantile_high) ? 100 : 1;
    object["extra_options"][whole == 1 ? "quantile" : "percentile"] = {rule.quantile_low * whole,
                                                                       rule.quantile_high * whole};
  }
}

Json output_of(const OutputSetup& setup, const matrix::OutputPlan& plan, const matrix::OutputRule& rule) {
  Json output = axes_of(plan, setup.grazing.has_value());
  output["chi_discontinuity_at_0"] = plan.cut_at_zero;
  output["method"] = {name_of(plan.split, split_names), "csr", "cython"};
  output["correct_solid_angle"] = plan.solid_angle;
  output["polarization_description"] =
      plan.polarization ? Json::array({plan.polarization->factor, plan.polarization->offset_rad}) : Json();
  output["normalization_factor"] = rule.normalization_factor;
  output["error_model"] = name_of(rule.error_model, error_model_names);
  add_reducer(rule, output);
  add_files(setup.corrections, false, output);
  // Our own keys appear only where they are needed, so that pyFAI reads the usual result's config as it is.
  if (!setup.detector_mask) output["detector_mask"] = false;
  if (!rule.poisson_floor) output["poisson_floor"] = false;
  if (rule.save_sums) output["save_sums"] = true;
  if (rule.empty != 0 || std::signbit(rule.empty)) output["empty"] = number(rule.empty);
  return output;
}

void add_detectors(const Setup& setup, const matrix::Plan& plan, Json& config) {
  for (std::size_t k = 0; k < setup.detectors.size(); ++k) {
    const DetectorSetup& detector = setup.detectors[k];
    Json entry{
        {"poni", poni_of(detector.calibration.value(), plan.detectors[k].geometry.detector.orientation)}};
    add_files(detector.corrections, true, entry);
    if (setup.multi_geometry) {
      config["multi_geometry"].push_back(entry);
    } else {
      config.update(entry);
    }
  }
  if (!setup.detector_tables.empty()) config["detector_tables"] = setup.detector_tables;
}

Json science_of(const ResolvedSetup& resolved) {
  const Setup& setup = resolved.setup;
  Json config{{"application", "pyfai-integrate"}, {"version", 5}, {"ringfold_format", config_format}};
  add_detectors(setup, resolved.plan, config);
  Corrections shared;
  shared.darks = setup.outputs[0].corrections.darks;
  add_files(shared, true, config);
  config["val_dummy"] = setup.valid.dummy ? number(*setup.valid.dummy) : Json();
  config["delta_dummy"] = setup.valid.dummy ? Json(setup.valid.delta_dummy) : Json();
  if (setup.valid.range) config["valid_range"] = range_of(setup.valid.range);
  for (std::size_t k = 0; k < setup.outputs.size(); ++k) {
    const Json output = output_of(setup.outputs[k], resolved.plan.outputs[k], resolved.rules[k]);
    if (!setup.outputs[k].name.empty()) config["outputs"].push_back({{"name", setup.outputs[k].name}});
    (setup.outputs[k].name.empty() ? config : config["outputs"].back()).update(output);
  }
  return config;
}

/// These are not in science_of(), since the steps give the identity their own entries.
void add_analysis(const Analysis& analysis, Json& output) {
  if (!analysis.subtract.empty()) output["subtract"] = absolute_spec(analysis.subtract);
  if (analysis.subtract_scale != 1) output["subtract_scale"] = analysis.subtract_scale;
  if (!analysis.baseline.empty()) output["baseline"] = analysis.baseline;
  if (!analysis.windows.empty()) output["window"] = analysis.windows;
  if (!analysis.fits.empty()) output["fit"] = analysis.fits;
  if (!analysis.strains.empty()) output["strain"] = analysis.strains;
}

void add_input(const Input& input, Json& config) {
  for (const std::string& spec : input.monitors) config["monitor"].push_back(absolute_spec(spec));
  for (const std::string& spec : input.copies) config["copy"].push_back(absolute_spec(spec));
  if (!input.motion.energy.empty()) config["energy"] = absolute_spec(input.motion.energy);
  if (input.motion.exact_energy) config["exact_energy"] = true;
  if (!input.motion.goniometer.empty()) {
    config.erase("poni");
    config["goniometer"] = absolute_spec(input.motion.goniometer);
  }
  for (const std::string& spec : input.motion.positions) config["position"].push_back(absolute_spec(spec));
  if (!input.frames.empty()) config["frames"] = io::slices_text(input.frames);
  if (input.sum_frames != 1)
    config["sum_frames"] = input.sum_frames == 0 ? "all" : std::to_string(input.sum_frames);
  if (!input.scan_shape.empty()) config["scan_shape"] = extents_text(input.scan_shape, ",");
  for (const std::string& motor : input.grid)
    config["grid"].push_back(motor.find("::") == std::string::npos ? motor : absolute_spec(motor));
  if (input.monitor_range) config["monitor_range"] = range_of(input.monitor_range);
  if (!input.raw.empty()) config["raw"] = input.raw;
  if (!input.channel.empty()) config["channel"] = input.channel;
  if (input.zigzag) config["zigzag"] = true;
  if (input.keep_order) config["keep_order"] = true;
}

/// One entry for each setting, with a file's hash in place of its path.
void flatten(const Json& value, const std::string& key, const FileHashes& hashes, NamedTexts& identity) {
  const bool is_list_of_numbers = value.is_array() && !value.empty() && value[0].is_number();
  if (value.is_structured() && !is_list_of_numbers) {
    for (const auto& item : value.items())
      flatten(item.value(), key.empty() ? item.key() : key + "." + item.key(), hashes, identity);
    return;
  }
  const auto hash = value.is_string() ? hashes.find(value.get<std::string>()) : hashes.end();
  identity.emplace_back(key, hash != hashes.end() ? hash_text(hash->second) : text_of(value, -1));
}

}  // namespace

NamedTexts identity_of(const ResolvedSetup& resolved, const FileHashes& hashes) {
  NamedTexts identity;
  flatten(science_of(resolved), "", hashes, identity);
  // The images inside a NeXus detector have no key of their own.
  for (const auto& [spec, hash] : hashes) {
    if (spec != file_part(spec) && hashes.contains(file_part(spec)))
      identity.emplace_back("image", hash_text(hash));
  }
  return identity;
}

std::string config_text(const ResolvedSetup& resolved, const Input& input) {
  Json config = science_of(resolved);
  std::size_t named = 0;
  for (const OutputSetup& output : resolved.setup.outputs)
    add_analysis(output.analysis, output.name.empty() ? config : config["outputs"][named++]);
  // The identity holds what these two bring about: the masks' values, and the rule.
  if (resolved.setup.valid.flip_masks) config["flip_mask"] = true;
  if (!resolved.setup.valid.detector_range) config["detector_range"] = false;
  add_input(input, config);
  return text_of(config, 2) + "\n";
}

std::string calibration_text(const Calibration& calibration) {
  return text_of(poni_of(calibration, calibration.detector.orientation.value_or(0)), -1);
}

}  // namespace ringfold::config
