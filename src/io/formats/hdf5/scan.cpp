// Scan shapes and motor positions, from NeXus's NXdata, BLISS's positioners and HyperSpy's axes.
#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "io/formats/hdf5/metadata.hpp"

namespace ringfold::io::hdf5 {
namespace {

/// Adds the dataset if it has a value for each frame or, where `axis` is one, for each step along that axis.
void add_motor(const Node& group, const std::string& name, Index axis, const std::vector<Index>& scan,
               std::vector<Series>& motors) {
  if (std::any_of(motors.begin(), motors.end(), [&](const Series& motor) { return motor.name == name; }))
    return;
  auto node = try_follow(group, name);
  if (node && node->is_group()) node = try_follow(*node, "value");
  if (!node || !node->is_dataset() || !pixel_type_of(node->object)) return;
  const std::vector<Index> shape = h5::shape_of(node->object);
  const bool is_per_frame = shape == scan || shape == std::vector{product(scan)};
  const bool is_axis = axis >= 0 && axis < std::ssize(scan) && shape == std::vector{scan[axis]};
  if (shape.empty() || !(is_per_frame || is_axis)) return;
  motors.push_back({name, h5::string_attribute(node->object, "units").value_or(""), values_of(*node),
                    is_axis && scan.size() > 1 ? axis : -1});
}

void add_nexus_axes(const Node& group, const std::vector<Index>& scan, std::vector<Series>& motors) {
  const std::vector<std::string> axes = h5::strings_attribute(group.object, "axes");
  for (std::size_t axis = 0; axis < std::min(axes.size(), scan.size()); ++axis) {
    if (axes[axis] != "." && axes[axis] != "image_id")
      add_motor(group, axes[axis], static_cast<Index>(axis), scan, motors);
  }
  for (const std::string& name : h5::children(group.object)) {
    const std::vector<double> indices = h5::numbers_attribute(group.object, name + "_indices");
    if (indices.empty() || name == "image_id" ||
        !(indices.back() >= 0 && indices.back() < static_cast<double>(scan.size())))
      continue;
    add_motor(group, name, indices.size() == 1 ? static_cast<Index>(indices[0]) : -1, scan, motors);
  }
}

void add_hyperspy_axes(const Node& group, const std::vector<Index>& scan, std::vector<Series>& motors) {
  for (Index axis = 0; axis < std::ssize(scan); ++axis) {
    const auto node = try_follow(group, fmt::format("axis-{}", axis));
    if (!node) return;
    const auto text = [&](const char* name, const std::string& otherwise) {
      const std::string value = h5::string_attribute(node->object, name).value_or("");
      return value.empty() || value == "_None_" || value == "<undefined>" ? otherwise : value;
    };
    Series motor{text("name", fmt::format("axis_{}", axis)), text("units", ""),
                 h5::numbers_attribute(node->object, "axis"), scan.size() > 1 ? axis : -1};
    if (const auto listed = try_follow(*node, "axis")) motor.values = values_of(*listed);
    if (const auto scale = h5::number_attribute(node->object, "scale"); scale && motor.values.empty()) {
      const double offset = h5::number_attribute(node->object, "offset").value_or(0);
      for (Index i = 0; i < scan[axis]; ++i) motor.values.push_back(offset + *scale * static_cast<double>(i));
    }
    if (std::ssize(motor.values) == scan[axis]) motors.push_back(std::move(motor));
  }
}

/// The length of the lines of a mesh whose slow motor this is; 0 if it is none.
Index line_length(const std::vector<double>& slow) {
  const auto move = [&](Index i) { return std::abs(slow[i] - slow[i - 1]); };
  double longest = 0;
  for (Index i = 1; i < std::ssize(slow); ++i) longest = std::max(longest, move(i));
  Index length = 1;
  while (length < std::ssize(slow) && !(move(length) > longest / 2)) ++length;
  if (length < 2 || length >= std::ssize(slow) || std::ssize(slow) % length != 0) return 0;
  for (Index i = 1; i < std::ssize(slow); ++i) {
    const bool fits =
        i % length == 0 ? move(i) > longest / 2 : std::abs(slow[i] - slow[i - i % length]) < longest / 4;
    if (!fits) return 0;
  }
  return length;
}

/// Every line visits the first line's places, to within half a step.
bool repeats_lines(const std::vector<double>& fast, Index length, bool zigzag) {
  const double step = (fast[length - 1] - fast[0]) / static_cast<double>(length - 1);
  for (Index i = 0; i < std::ssize(fast); ++i) {
    const Index place = zigzag && i / length % 2 == 1 ? length - 1 - i % length : i % length;
    if (!(std::abs(fast[i] - fast[place]) < std::abs(step) / 2)) return false;
  }
  return true;
}

/// BLISS stores a mesh flat. Its shape shows in the motors: one stands still while another sweeps a line.
void find_mesh(const std::string& file, Opening& opening, Metadata& metadata) {
  for (const Series& slow : metadata.motors) {
    const Index length = line_length(slow.values);
    for (const Series& fast : metadata.motors) {
      if (length == 0 || &fast == &slow) continue;
      const bool is_raster = repeats_lines(fast.values, length, false);
      if (!is_raster && !repeats_lines(fast.values, length, true)) continue;
      metadata.scan_shape = {std::ssize(slow.values) / length, length};
      metadata.zigzag = !is_raster;
      opening.notices.push_back(fmt::format("{}: the motors {} and {} show a {}mesh of {} x {}", file,
                                            slow.name, fast.name, is_raster ? "" : "zigzag ",
                                            metadata.scan_shape[0], length));
      return;
    }
  }
}

}  // namespace

void read_scan(const Surroundings& around, const std::vector<Index>& scan_axes, Opening& opening,
               Metadata& metadata) {
  if (scan_axes.size() >= 2) metadata.scan_shape = scan_axes;
  if (product(scan_axes) < 2) return;
  try {
    add_nexus_axes(around.group, scan_axes, metadata.motors);
    add_hyperspy_axes(around.group, scan_axes, metadata.motors);
    const auto positioners =
        around.entry ? try_follow(*around.entry, "instrument/positioners") : std::nullopt;
    if (positioners && positioners->is_group()) {
      for (const std::string& name : h5::children(positioners->object))
        add_motor(*positioners, name, -1, scan_axes, metadata.motors);
    }
  } catch (const Error& error) {
    opening.notices.push_back(fmt::format("some motor positions are left out: {}", error.what()));
  }
  if (scan_axes.size() == 1) find_mesh(around.group.address.path, opening, metadata);
}

}  // namespace ringfold::io::hdf5
