// Scan shapes and motor positions, from NeXus's NXdata, BLISS's positioners and HyperSpy's axes.
#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "io/formats/hdf5/discover.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/parts/mesh.hpp"

namespace ringfold::io::hdf5 {
namespace {

/// A scan's motors, by how their positions fit its frames.
struct Motors {
  std::vector<Index> scan;
  std::vector<Series> fitting{};
  std::vector<Series> still{};
  std::vector<Series> unfitting{};

  /// Where `axis` is one, the dataset may also have a value for each step along that axis.
  void add(const Node& group, const std::string& name, Index axis) {
    const auto has_name = [&](const Series& motor) { return motor.name == name; };
    if (std::ranges::any_of(fitting, has_name)) return;
    const auto node = series_at(group, name);
    if (!node) return;
    const std::vector<Index> shape = h5::shape_of(node->object);
    const bool is_axis = axis >= 0 && axis < std::ssize(scan) && shape == std::vector{scan[axis]};
    const bool fits = product(scan) > 1 && (is_axis || shape == scan || shape == std::vector{product(scan)});
    if (!fits && shape.size() > 1) return;
    std::vector<Series>& kind = fits ? fitting : product(shape) == 1 ? still : unfitting;
    if (std::ranges::any_of(kind, has_name)) return;
    kind.push_back({name, h5::string_attribute(node->object, "units").value_or(""), values_of(*node),
                    fits && is_axis && scan.size() > 1 ? axis : -1});
  }
};

void add_nexus_axes(const Node& group, Motors& motors) {
  const std::vector<Index>& scan = motors.scan;
  const std::vector<std::string> axes = h5::strings_attribute(group.object, "axes");
  for (std::size_t axis = 0; axis < std::min(axes.size(), scan.size()); ++axis) {
    if (axes[axis] != "." && axes[axis] != "image_id")
      motors.add(group, axes[axis], static_cast<Index>(axis));
  }
  for (const std::string& name : h5::children(group.object)) {
    const std::vector<double> indices = h5::numbers_attribute(group.object, name + "_indices");
    if (indices.empty() || name == "image_id" ||
        !(indices.back() >= 0 && indices.back() < static_cast<double>(scan.size())))
      continue;
    motors.add(group, name, indices.size() == 1 ? static_cast<Index>(indices[0]) : -1);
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

/// A fly scan often records one position more than it has frames, or one fewer.
void add_unfitting(std::vector<Series> unfitting, Index frames, const std::string& place, Notices& notices,
                   std::vector<Series>& motors) {
  std::map<Index, std::vector<std::string>> names;
  for (Series& motor : unfitting) {
    const Index count = std::ssize(motor.values);
    names[count].push_back(motor.name);
    if (std::abs(count - frames) > 1 || count == 0) continue;
    motor.values.resize(frames, NAN);
    motors.push_back(std::move(motor));
  }
  for (const auto& [count, alike] : names) {
    const char* outcome = count == frames + 1                ? "the first are used"
                          : count == frames - 1 && count > 0 ? "the last frame gets NaN"
                          : count > frames
                              ? "they are left out, and --copy ::NAME takes the first"
                              : "they are left out, unless --frames and --copy ::NAME choose them";
    notices.push_back(fmt::format("{}: {} {} {} for {}; {}", place, list_arrays(alike),
                                  alike.size() == 1 ? "has" : "have", counted(count, "value"),
                                  counted(frames, "frame"), outcome));
  }
}

/// The shape of the mesh that the motors show, or none.
std::vector<Index> mesh_shape(bool whole, const std::string& file, Notices& notices, Metadata& metadata) {
  std::vector<Positions> positions;
  positions.reserve(metadata.motors.size());
  for (const Series& motor : metadata.motors) positions.emplace_back(motor.values);
  const std::optional<Mesh> mesh = find_mesh(positions, whole);
  if (!mesh) return {};
  const Index frames = std::ssize(positions[0]);
  std::vector<Index> shape{ceil_div(frames, mesh->points), mesh->points};
  metadata.zigzag = mesh->zigzag;
  notices.push_back(fmt::format("{}: the motors {} and {} show a {}mesh of {}{}", file,
                                metadata.motors[mesh->slow].name, metadata.motors[mesh->fast].name,
                                mesh->zigzag ? "zigzag " : "", extents_text(shape),
                                frames < product(shape) ? ", which ends within its last line" : ""));
  return shape;
}

}  // namespace

void read_scan(const Surroundings& around, const std::vector<Index>& scan_axes, Opening& opening,
               Contents& contents) {
  Metadata& metadata = contents.metadata;
  if (scan_axes.size() >= 2) metadata.scan_shape = scan_axes;
  const Index frames = product(scan_axes);
  Motors motors{scan_axes};
  try {
    add_nexus_axes(around.group, motors);
    if (frames > 1) add_hyperspy_axes(around.group, scan_axes, motors.fitting);
    const auto positioners =
        around.entry ? try_follow(*around.entry, "instrument/positioners") : std::nullopt;
    if (positioners && positioners->is_group()) {
      for (const std::string& name : h5::children(positioners->object)) motors.add(*positioners, name, -1);
    }
  } catch (const Error& error) {
    opening.notices.push_back(fmt::format("some motor positions are left out: {}", error.what()));
  }
  metadata.motors = std::move(motors.fitting);
  contents.still_motors = std::move(motors.still);
  const std::string& file = around.group.address.path;
  const bool is_scan = around.entry && is_scan_name(around.entry->address.dataset);
  const std::string place = is_scan ? around.entry->name() : file;
  const bool is_flat = scan_axes.size() == 1;
  if (is_flat) metadata.scan_shape = mesh_shape(true, place, opening.notices, metadata);
  add_unfitting(std::move(motors.unfitting), frames, around.entry ? around.entry->name() : file,
                opening.notices, metadata.motors);
  if (is_flat && metadata.scan_shape.empty())
    metadata.loose_shape = mesh_shape(false, place, opening.notices, metadata);
}

}  // namespace ringfold::io::hdf5
