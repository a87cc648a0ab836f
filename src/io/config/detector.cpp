#include "io/config/detector.hpp"

#include <cmath>

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "base/option_table.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "compute/geometry/mount.hpp"
#include "compute/geometry/parallax.hpp"
#include "io/config/nexus_detector.hpp"
#include "io/config/paths.hpp"

namespace ringfold::config {
namespace {

void check_master(const io::MasterGeometry& master) {
  constexpr const char* remedy = "; give a calibration with --poni";
  if (!master.unusable.empty())
    throw Refused("{}: its geometry cannot be used: {}{}", master.file, master.unusable, remedy);
  const auto require = [&](double length, const char* name) {
    if (!(length > 0 && std::isfinite(length)))
      throw Refused("{}: it gives no {}{}", master.file, name, remedy);
  };
  require(master.distance_m, "detector distance");
  require(master.pixel_height_m, "pixel size");
  require(master.pixel_width_m, "pixel size");
  if (!std::isfinite(master.beam_center_row + master.beam_center_column)) {
    throw Refused("{}: it gives no beam centre{}", master.file, remedy);
  }
}

Calibration from_master(const io::MasterGeometry& master, FrameShape frames, int orientation,
                        Notices& notices) {
  check_master(master);
  const std::string maker = lower_case(master.description);
  const auto mentions = [&maker](const char* word) { return maker.find(word) != std::string::npos; };
  Calibration calibration;
  calibration.file = master.file;
  if (mentions("dectris") || mentions("eiger") || mentions("pilatus")) calibration.detector.name = "Dectris";
  calibration.detector.pixel1_m = master.pixel_height_m;
  calibration.detector.pixel2_m = master.pixel_width_m;
  calibration.detector.max_shape = frames;
  const double row =
      geometry::reverses_axis1(orientation) ? frames.rows - master.beam_center_row : master.beam_center_row;
  const double column = geometry::reverses_axis2(orientation) ? frames.columns - master.beam_center_column
                                                              : master.beam_center_column;
  calibration.pose = {master.distance_m, row * master.pixel_height_m, column * master.pixel_width_m};
  if (master.wavelength_m > 0) calibration.wavelength_m = master.wavelength_m;
  notices.push_back(fmt::format(
      "no --poni, so using the geometry in {}: distance {:g} m, beam centre at column {:g} and row {:g}, "
      "wavelength {:g} m, no tilt; these are the beamline's settings, not a calibration",
      master.file, master.distance_m, master.beam_center_column, master.beam_center_row,
      master.wavelength_m));
  return calibration;
}

/// A detector's name may be the path of a NeXus file.
void find_nexus_file(Calibration& calibration, const geometry::ModelTable& models, Notices& notices) {
  DetectorConfig& config = calibration.detector;
  if (config.nexus_file.empty()) {
    if (models.find(config.name) != nullptr) return;
    if (config.name.find_first_of("./\\") == std::string::npos) {
      const std::string hint = suggestion(config.name, models.names());
      throw Refused("{}: unknown detector {}{}", calibration.file, in_quotes(config.name),
                    hint.empty()
                        ? fmt::format("; add it with --detector-table{}", geometry::nexus_export_advice)
                        : hint);
    }
    config.nexus_file = config.name;
  }
  config.name = "NexusDetector";
  config.nexus_file =
      locate(config.nexus_file, calibration.file, calibration.file + ": the NeXus detector", notices);
}

LoadedDetector load_model(Calibration& calibration, const geometry::Model& model, FrameShape frames,
                          FileHashes& hashes, Notices& notices) {
  std::optional<geometry::Spline> spline;
  if (std::string& path = calibration.detector.spline_file; !path.empty()) {
    path = locate(path, calibration.file, calibration.file + ": the spline file", notices);
    spline = geometry::parse_spline(read_text_file(path, limits::header_bytes), path);
    hashes[path] = checksum(to_wire(*spline));
  }
  calibration.detector.name = model.names[0];
  geometry::Mounted mounted = mount(model, calibration, spline, frames);
  LoadedDetector loaded;
  loaded.geometry.detector = std::move(mounted.detector);
  loaded.mask = std::move(mounted.mask);
  if (model.dummy) loaded.dummy = {*model.dummy, model.delta_dummy, true};
  return loaded;
}

geometry::Parallax parallax_of(const Calibration& calibration) {
  const DetectorConfig& config = calibration.detector;
  if (config.sensor_material.empty()) {
    throw Refused(
        "{}: the parallax correction needs the sensor; add \"sensor\": {{\"material\": \"Si\", "
        "\"thickness\": METRES}} to Detector_config",
        calibration.file);
  }
  if (calibration.wavelength_m == 0) {
    throw Refused("{}: the parallax correction needs the wavelength; give --wavelength in metres",
                  calibration.file);
  }
  return {geometry::sensor_attenuation(config.sensor_material, calibration.wavelength_m, calibration.file),
          config.sensor_thickness_m};
}

}  // namespace

Calibration choose_calibration(const Settings& settings, std::size_t detector, const Input& input,
                               const Arguments& flags, Notices& notices) {
  std::optional<int> orientation;
  if (const auto text = flags.last("orientation")) {
    const Index number = parse_integer(*text, "--orientation");
    if (number < 1 || number > 4) throw Refused("--orientation: expected 1, 2, 3 or 4, found {}", number);
    orientation = static_cast<int>(number);
  }
  std::optional<Calibration> calibration = settings.detectors[detector].calibration;
  if (!calibration && input.geometry)
    calibration = from_master(*input.geometry, input.shape, orientation.value_or(3), notices);
  if (!calibration) {
    throw Refused("{}{} holds no geometry; give a calibration with --poni",
                  settings.config_file.empty()
                      ? ""
                      : settings.config_file + " has no geometry (dist, poni1, poni2), and ",
                  input.path);
  }
  if (orientation) calibration->detector.orientation = orientation;
  if (const auto text = flags.last("wavelength")) {
    calibration->wavelength_m =
        geometry::checked_wavelength(parse_number(*text, "--wavelength"), "--wavelength");
  }
  if (calibration->wavelength_m != 0)
    geometry::checked_wavelength(calibration->wavelength_m, calibration->file);
  return *calibration;
}

LoadedDetector load_detector(Calibration& calibration, const geometry::ModelTable& models, FrameShape frames,
                             FileHashes& hashes, Notices& notices) {
  find_nexus_file(calibration, models, notices);
  const std::string& nexus_file = calibration.detector.nexus_file;
  LoadedDetector loaded =
      nexus_file.empty()
          ? load_model(calibration, *models.find(calibration.detector.name), frames, hashes, notices)
          : read_nexus_detector(calibration, frames, notices);
  if (!nexus_file.empty())
    hashes[nexus_file] = checksum(to_wire(loaded.geometry.detector), checksum(to_wire(loaded.dummy)));
  loaded.geometry.pose = calibration.pose;
  loaded.geometry.wavelength_m = calibration.wavelength_m;
  if (calibration.parallax) loaded.geometry.parallax = parallax_of(calibration);
  return loaded;
}

}  // namespace ringfold::config
