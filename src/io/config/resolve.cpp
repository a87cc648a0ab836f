#include "io/config/resolve.hpp"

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
#include "io/config/validity.hpp"

namespace ringfold::config {
namespace {

constexpr Index max_outputs = 1024;

void check_counts(const Setup& setup, std::size_t sources) {
  if (setup.detectors.size() != sources) {
    throw Refused(
        "--multi-geometry needs one geometry for each input, but there are {} for {}; give one --poni for "
        "each input, in the same order",
        setup.detectors.size(), sources);
  }
  limits::within(std::ssize(setup.outputs), 1, max_outputs, "the number of outputs");
  std::set<std::string> names;
  for (const OutputSetup& output : setup.outputs) {
    if (!names.insert(output.name).second)
      throw Refused("two outputs have the name {}; rename one", in_quotes(output.name));
  }
}

void check_needs(const matrix::Plan& plan, const geometry::Geometry& geometry, const std::string& file) {
  for (const matrix::OutputPlan& output : plan.outputs) {
    for (const geometry::Unit* unit : {&output.radial.unit, &output.azimuthal.unit}) {
      if (geometry.wavelength_m > 0 || !needs_wavelength(unit->quantity)) continue;
      throw Refused("{} has no wavelength, which {} needs; give --wavelength in metres, or {} 2th_deg", file,
                    unit->name, output.layout == Projection::azimuthal_profile ? "--radial-unit" : "--unit");
    }
    if (plan.multi_geometry && output.solid_angle && geometry.detector.pixel1_m == 0) {
      throw Refused("{}: joining geometries needs the pixel size; add pixel_size to the NeXus detector",
                    file);
    }
  }
}

void note_unwise_defaults(const Setup& setup, const FrameSource& source, const LoadedDetector& detector,
                          bool has_flat, Notices& notices) {
  if (setup.valid.detector_range && detector.dummy &&
      std::abs(detector.dummy->value) <= detector.dummy->delta) {
    notices.emplace_back(
        "the detector model's dummy is 0, as in pyFAI, so pixels that counted nothing are left out and weak "
        "signals come "
        "out too high; --no-detector-range keeps these zeros");
  }
  if (!has_flat && !source.metadata.unapplied_flat.empty()) {
    notices.push_back(
        fmt::format("the flat field {} was not applied by the detector, and is not applied here; --flat "
                    "divides by an image, so give "
                    "the inverse of one that multiplies, as Dectris's does",
                    source.metadata.unapplied_flat));
  }
}

void add_detector(const FrameSource& source, const geometry::ModelTable& models, const NamedArrays& named,
                  ResolvedSetup& resolved, FileHashes& hashes, Notices& notices) {
  limits::within(limits::product(std::array{source.shape.rows, source.shape.columns}, limits::frame_pixels,
                                 source.path + ": pixels"),
                 1, INT64_MAX, source.path + ": pixels");
  Setup& setup = resolved.setup;
  const std::size_t index = resolved.plan.detectors.size();
  Calibration calibration = choose_calibration(setup, index, source, notices);
  LoadedDetector loaded = load_detector(calibration, models, source.shape, hashes, notices);
  check_needs(resolved.plan, loaded.geometry, calibration.file);
  setup.detectors[index].calibration = calibration;
  const ValidityRule rule = validity_rule(setup.valid, source, &loaded);
  resolved.invalid.push_back(rule.values);
  if (const auto revised = revised_rule(setup.valid, source, &loaded))
    resolved.identity.emplace_back(fmt::format("invalid_values.{}", index), *revised);

  PixelArrays arrays{source, loaded, setup.valid, named, resolved, hashes, notices};
  const Corrections& own = setup.detectors[index].corrections;
  const auto image = [&](const OutputSetup& output, const CorrectionKind& kind) {
    const auto& given = (own.*kind.member).empty() ? output.corrections.*kind.member : own.*kind.member;
    return arrays.mean(given.empty() ? loaded.corrections.*kind.member : given, kind);
  };
  const auto& [mask, dark, flat, absorption, variance] = correction_kinds;
  std::vector<std::optional<Index>> masks;
  for (const OutputSetup& output : setup.outputs)
    masks.push_back(arrays.mask(output.corrections.masks + own.masks, output.detector_mask));
  for (std::size_t k = 0; k < setup.outputs.size(); ++k) {
    const OutputSetup& output = setup.outputs[k];
    resolved.plan.outputs[k].maps.push_back(
        {masks[k], image(output, flat), image(output, absorption), image(output, variance)});
  }
  const auto dark_image = image(setup.outputs[0], dark);
  resolved.masking.push_back((setup.multi_geometry ? source.path + ": " : "") +
                             masking_text(arrays.masked, rule));
  note_unwise_defaults(setup, source, loaded, resolved.plan.outputs[0].maps.back().flat.has_value(), notices);
  resolved.plan.detectors.push_back({std::move(loaded.geometry), dark_image});
}

}  // namespace

ResolvedSetup resolve(const Setup& given, std::span<const FrameSource> sources, Notices& notices,
                      const matrix::Movement& movement) {
  ResolvedSetup resolved;
  Setup& setup = resolved.setup = given;
  if (setup.detectors.size() == 1 && !setup.detectors[0].calibration) setup.detectors.resize(sources.size());
  check_counts(setup, sources.size());
  NamedArrays arrays;
  for (DetectorSetup& detector : setup.detectors) name_arrays(detector.corrections, arrays);
  for (OutputSetup& output : setup.outputs) name_arrays(output.corrections, arrays);
  FileHashes hashes;
  geometry::ModelTable models;
  for (const std::string& path : setup.detector_tables) {
    const std::string text = read_config_text(path);
    models.add(text, path);
    hashes[path] = checksum(std::as_bytes(std::span(text)));
  }

  Notices found;
  resolved.plan.multi_geometry = setup.multi_geometry || movement.joins_poses;
  resolved.plan.movement = movement;
  for (const OutputSetup& output : setup.outputs) resolved.plan.outputs.push_back(plan_output(output, found));
  for (const FrameSource& source : sources) add_detector(source, models, arrays, resolved, hashes, found);
  for (std::size_t k = 0; k < setup.outputs.size(); ++k) {
    resolved.rules.push_back(rule_of(setup.outputs[k], resolved.plan.outputs[k], found));
    if (movement.moves()) {
      hold_second_axis(setup.outputs[k], resolved.plan, resolved.plan.outputs[k]);
    } else {
      note_range_off_detector(setup.outputs[k], resolved.plan.outputs[k], resolved.plan.detectors, found);
    }
  }
  resolved.identity = identity_of(resolved, hashes) + resolved.identity;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (const auto& mask = sources[k].metadata.pixel_mask)
      resolved.identity.emplace_back(fmt::format("pixel_mask.{}", k),
                                     hash_text(checksum(std::as_bytes(std::span(mask->values)))));
  }
  for (const auto& entry : hashes) resolved.files.push_back(file_part(entry.first));
  for (const std::string& notice : found) {
    if (std::find(notices.begin(), notices.end(), notice) == notices.end()) notices.push_back(notice);
  }
  return resolved;
}

}  // namespace ringfold::config
