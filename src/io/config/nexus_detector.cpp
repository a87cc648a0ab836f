#include "io/config/detector.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "io/h5/read.hpp"

namespace ringfold::config {
namespace {

constexpr Index corner_values = 12;

/// pyFAI's own files have it at /entry/pyFAI/NAME, and its results one or two levels deeper.
h5::Handle find_detector(hid_t group, int levels, Index& visits) {
  const auto names = h5::children(group);
  for (auto name = names.rbegin(); name != names.rend() && visits-- > 0; ++name) {  // The newest entry first.
    h5::Handle child = h5::try_open(group, *name);
    if (!child.valid() || !h5::is_group(child)) continue;
    if (h5::try_open(child, "pixel_corners").valid() || h5::try_open(child, "pixel_size").valid())
      return child;
    if (levels == 1) continue;
    if (h5::Handle found = find_detector(child, levels - 1, visits); found.valid()) return found;
  }
  return {};
}

std::optional<std::array<double, 2>> pair_at(hid_t group, const std::string& name) {
  const h5::Handle dataset = h5::try_open(group, name);
  if (!dataset.valid()) return std::nullopt;
  const auto values = h5::read_numbers(dataset, 2);
  if (values.size() != 2 ||
      !(values[0] > 0 && values[1] > 0 && values[0] + values[1] < limits::frame_pixels)) {
    throw Refused("{}: expected two sizes above 0; save the detector again from pyFAI", h5::name_of(dataset));
  }
  return std::array{values[0], values[1]};
}

std::vector<float> read_corners(hid_t dataset, FrameShape frames) {
  const std::vector<Index> shape = h5::shape_of(dataset);
  if (shape.size() != 4 || shape[2] != 4 || shape[3] != 3)
    throw Refused("{}: expected rows x columns x 4 x 3 values; only pixels with four corners are supported",
                  h5::name_of(dataset));
  if (const FrameShape found{shape[0], shape[1]}; found != frames) {
    throw Refused(
        "{}: the detector has {} pixels but the frames have {}; use the detector that recorded them",
        h5::name_of(dataset), found.text(), frames.text());
  }
  std::vector<float> corners(frames.pixels() * corner_values);
  h5::read_box(dataset, std::vector<Index>(4), shape, PixelType::f32,
               std::as_writable_bytes(std::span(corners)));
  return corners;
}

/// The stored corners have the stored orientation in them, so only a change of it is left to apply.
void reorient(geometry::Detector& detector, int stored) {
  const bool flip1 = geometry::reverses_axis1(stored) != geometry::reverses_axis1(detector.orientation);
  const bool flip2 = geometry::reverses_axis2(stored) != geometry::reverses_axis2(detector.orientation);
  if (!flip1 && !flip2) return;
  const std::vector<float> old = detector.corners;
  const FrameShape shape = detector.shape;
  for (Index pixel = 0; pixel < shape.pixels(); ++pixel) {
    const Index row = flip1 ? shape.rows - 1 - pixel / shape.columns : pixel / shape.columns;
    const Index column = flip2 ? shape.columns - 1 - pixel % shape.columns : pixel % shape.columns;
    for (Index corner = 0; corner < 4; ++corner) {
      const Index from = corner ^ (flip1 ? 1 : 0) ^ (flip2 ? 3 : 0);
      std::copy_n(&old[(row * shape.columns + column) * corner_values + from * 3], 3,
                  &detector.corners[pixel * corner_values + corner * 3]);
    }
  }
}

geometry::Detector read_pixels(hid_t group, const DetectorConfig& config, FrameShape frames) {
  const double stored = h5::number_at(group, "orientation").value_or(3);
  const int stored_orientation = stored >= 1 && stored <= 4 ? static_cast<int>(stored) : 3;
  geometry::Detector detector;
  detector.shape = frames;
  detector.orientation = config.orientation.value_or(stored_orientation);
  if (const auto size = pair_at(group, "pixel_size")) {
    detector.pixel1_m = (*size)[0];
    detector.pixel2_m = (*size)[1];
  }
  if (const h5::Handle corners = h5::try_open(group, "pixel_corners"); corners.valid()) {
    detector.corners = read_corners(corners, frames);
    for (std::size_t depth = 0; depth < detector.corners.size(); depth += 3)
      detector.flat = detector.flat && !(std::abs(detector.corners[depth]) > 0);
    reorient(detector, stored_orientation);
  } else if (const auto shape = pair_at(group, "shape");
             shape && ((*shape)[0] != frames.rows || (*shape)[1] != frames.columns)) {
    throw Refused(
        "{}: the detector has {:g} x {:g} pixels but the frames have {}; use the detector that recorded them",
        h5::name_of(group), (*shape)[0], (*shape)[1], frames.text());
  }
  return detector;
}

LoadedDetector read_group(hid_t group, DetectorConfig& config, FrameShape frames, Notices& notices) {
  LoadedDetector loaded;
  loaded.geometry.detector = read_pixels(group, config, frames);
  const auto image = [&](const std::string& name) {
    if (!h5::try_open(group, name).valid()) return std::vector<PixelMap>{};
    return std::vector<PixelMap>{{fmt::format("{}::{}/{}", config.nexus_file, h5::path_of(group), name)}};
  };
  loaded.corrections.masks = image("mask");
  loaded.corrections.darks = image("darkcurrent");
  loaded.corrections.flats = image("flatfield");
  if (!loaded.corrections.darks.empty() || !loaded.corrections.flats.empty())
    notices.push_back(config.nexus_file + " holds a dark or a flat, which applies unless another is given");
  if (const auto dummy = h5::number_at(group, "dummy"))
    loaded.dummy = {*dummy, h5::number_at(group, "delta_dummy").value_or(0), true};
  if (config.sensor_material.empty()) {
    config.sensor_material = h5::string_at(group, "sensor_material").value_or("");
    const double thickness = h5::number_at(group, "sensor_thickness").value_or(0);
    config.sensor_thickness_m = thickness > 0 && thickness < 1 ? thickness : 0;
  }
  return loaded;
}

}  // namespace

LoadedDetector read_nexus_detector(Calibration& calibration, FrameShape frames, Notices& notices) {
  const std::string path = calibration.detector.nexus_file;
  const h5::Handle file = h5::open_file(path);
  try {
    Index visits = 10000;
    const h5::Handle group = find_detector(file, 4, visits);
    if (!group.valid()) {
      throw Refused(
          "{}: no group has pixel_corners or pixel_size; save the detector from pyFAI with detector.save()",
          path);
    }
    return read_group(group, calibration.detector, frames, notices);
  } catch (const Error& error) {
    throw Refused(error.what());
  }
}

}  // namespace ringfold::config
