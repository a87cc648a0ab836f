#include "io/config/detector.hpp"

#include <cmath>

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "compute/geometry/mount.hpp"
#include "compute/geometry/parallax.hpp"
#include "io/config/paths.hpp"

namespace ringfold::config {
namespace {

/// Stored identities hold these two hashes, so the bytes that go into them must never change.
template <class... T>
void append_bytes(Bytes& bytes, const T&... values) {
  const auto append = [&bytes]<class Value>(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      for (const std::byte byte : std::as_bytes(std::span(&value, 1))) bytes.push_back(byte);
    } else {
      append_bytes(bytes, std::uint64_t{value.size()});
      const ByteView elements = std::as_bytes(std::span(value));
      bytes.insert(bytes.end(), elements.begin(), elements.end());
    }
  };
  (append(values), ...);
}

std::uint64_t hash_of(const geometry::Spline& spline) {
  Bytes bytes;
  append_bytes(bytes, spline.shape.rows, spline.shape.columns, spline.pixel1_m, spline.pixel2_m);
  for (const auto* shift : {&spline.shift1, &spline.shift2})
    append_bytes(bytes, shift->column_knots, shift->row_knots, shift->coefficients);
  return checksum(bytes);
}

std::uint64_t hash_of_nexus_detector(const LoadedDetector& loaded) {
  const geometry::Detector& detector = loaded.geometry.detector;
  Bytes pixels;
  append_bytes(pixels, detector.shape.rows, detector.shape.columns, detector.pixel1_m, detector.pixel2_m,
               detector.orientation, false, detector.corners, detector.flat);
  Bytes dummy;
  append_bytes(dummy, loaded.dummy.has_value());
  if (loaded.dummy) append_bytes(dummy, loaded.dummy->value, loaded.dummy->delta, loaded.dummy->wraps);
  return checksum(pixels, checksum(dummy));
}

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
  if (!std::isfinite(master.beam_center_row + master.beam_center_column))
    throw Refused("{}: it gives no beam centre{}", master.file, remedy);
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
      "wavelength {:g} m, no tilt; these are the beamline's settings, not a calibration{}",
      master.file, master.distance_m, master.beam_center_column, master.beam_center_row, master.wavelength_m,
      master.remark));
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
    hashes[path] = hash_of(*spline);
  }
  calibration.detector.name = model.names[0];
  geometry::Mounted mounted = mount(model, calibration, spline, frames);
  if (mounted.inferred_binning) {
    calibration.detector.binning = mounted.inferred_binning;
    notices.push_back(
        fmt::format("the frames are {}, so the {} of {} is taken as binned {}; if they are cropped instead, "
                    "calibrate with such frames",
                    frames.text(), model.names[0], calibration.file, mounted.inferred_binning->text()));
  }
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
  if (calibration.wavelength_m == 0)
    throw Refused("{}: the parallax correction needs the wavelength; give --wavelength in metres",
                  calibration.file);
  return {geometry::sensor_attenuation(config.sensor_material, calibration.wavelength_m, calibration.file),
          config.sensor_thickness_m, config.sensor_material};
}

}  // namespace

Calibration choose_calibration(const Setup& setup, std::size_t detector, const FrameSource& source,
                               Notices& notices) {
  limits::within(setup.orientation.value_or(3), 1, 4, "--orientation");
  std::optional<Calibration> calibration = setup.detectors[detector].calibration;
  if (!calibration && source.metadata.geometry)
    calibration =
        from_master(*source.metadata.geometry, source.shape, setup.orientation.value_or(3), notices);
  if (!calibration)
    throw Refused(
        "the setup has no geometry, and {} holds no geometry either; give a calibration with --poni, or "
        "dist, poni1 and poni2 in a config",
        source.path);
  if (setup.orientation) calibration->detector.orientation = setup.orientation;
  if (setup.wavelength_m)
    calibration->wavelength_m = geometry::checked_wavelength(*setup.wavelength_m, "--wavelength");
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
  if (!nexus_file.empty()) hashes[nexus_file] = hash_of_nexus_detector(loaded);
  loaded.geometry.pose = calibration.pose;
  loaded.geometry.wavelength_m = calibration.wavelength_m;
  if (calibration.parallax) loaded.geometry.parallax = parallax_of(calibration);
  return loaded;
}

}  // namespace ringfold::config
