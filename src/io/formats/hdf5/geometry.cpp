// Where a flat detector stands, by NXmx's chain of `depends_on` or else by NXdetector's plain fields.
// NeXus's x runs against the columns, y against the rows, and z along the beam.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/metadata.hpp"

namespace ringfold::io::hdf5 {
namespace {

using Vector = std::array<double, 3>;

/// The unit that a length is taken to have if it states none, and the values that are then believed.
struct Usual {
  double unit_m;
  Interval plausible;
};
constexpr Usual usual_pixel{1, {1e-6, 5e-3}};
constexpr Usual usual_distance{1, {5e-3, 10}};
constexpr Usual usual_shift{1, {0, 10}};
constexpr Usual usual_wavelength{1e-10, {0.01, 20}};

std::optional<double> metres_in(std::string unit) {
  static const std::map<std::string, double> units{{"m", 1},
                                                   {"meter", 1},
                                                   {"cm", 1e-2},
                                                   {"centimeter", 1e-2},
                                                   {"mm", 1e-3},
                                                   {"millimeter", 1e-3},
                                                   {"um", 1e-6},
                                                   {"µm", 1e-6},
                                                   {"μm", 1e-6},
                                                   {"micron", 1e-6},
                                                   {"micrometer", 1e-6},
                                                   {"nm", 1e-9},
                                                   {"nanometer", 1e-9},
                                                   {"angstrom", 1e-10},
                                                   {"angstroem", 1e-10},
                                                   {"a", 1e-10},
                                                   {"Å", 1e-10},
                                                   {"pm", 1e-12}};
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  if (unit.ends_with("metre")) unit.replace(unit.size() - 2, 2, "er");
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

std::string unit_of(const Node& node, const char* attribute = "units") {
  return lower_case(trim(h5::string_attribute(node.object, attribute).value_or("")));
}

Vector vector_attribute(const Node& node, const char* name) {
  const std::vector<double> values = h5::numbers_attribute(node.object, name);
  return values.size() == 3 ? Vector{values[0], values[1], values[2]} : Vector{};
}

class GeometryReader {
 public:
  explicit GeometryReader(const Surroundings& around) : around_(around), detector_(around.detector.value()) {}

  std::optional<MasterGeometry> read() {
    geometry_.file = detector_.address.path;
    geometry_.description = string_at(detector_, "description").value_or("");
    geometry_.sensor_material = string_at(detector_, "sensor_material").value_or("");
    if (const auto thickness = try_follow(detector_, "sensor_thickness"))
      geometry_.sensor_thickness_m =
          number_at(*thickness, ".").value_or(0) * metres_in(unit_of(*thickness)).value_or(0);
    const std::string module = find_module();
    geometry_.pixel_width_m = pixel_size("x_pixel_size", module + "/fast_pixel_direction", {-1, 0, 0});
    geometry_.pixel_height_m = pixel_size("y_pixel_size", module + "/slow_pixel_direction", {0, -1, 0});
    if (!(geometry_.pixel_width_m > 0 && geometry_.pixel_height_m > 0)) return std::nullopt;
    geometry_.wavelength_m = wavelength();
    if (const auto arm = try_follow(detector_, "goniometer/two_theta");
        arm && std::abs(steady_value(*arm)) > 1e-6)
      geometry_.unusable = swung;
    place(module);
    return geometry_;
  }

 private:
  static constexpr const char* swung = "the detector is not at right angles to the beam";

  std::string find_module() {
    std::vector<std::string> names = h5::children(detector_.object);
    std::erase_if(names, [&](const std::string& name) {
      const auto group = try_follow(detector_, name);
      return !group || !group->is_group() || !group->has("fast_pixel_direction");
    });
    if (names.size() > 1) geometry_.unusable = "the detector has several modules, each in a place of its own";
    return names.empty() ? "module" : names.front();
  }

  /// 0 if the node holds no number.
  double steady_value(const Node& node) {
    if (!node.is_dataset() || !pixel_type_of(node.object)) return 0;
    const std::vector<double> values = values_of(node);
    if (values.empty() || !std::isfinite(values.front())) return 0;
    const auto [least, most] = std::ranges::minmax(values);
    if (most - least > 1e-3 * std::abs(most) + 1e-12)
      geometry_.unusable = fmt::format("{} changes from {:g} to {:g}", node.address.dataset, least, most);
    return values.front();
  }

  double in_metres(double value, const Node& node, const std::string& unit, const Usual& usual) {
    if (value == 0) return 0;
    if (const auto metres = metres_in(unit)) return value * *metres;
    if (!unit.empty()) {
      geometry_.unusable = fmt::format("{} is in the unknown unit {}", node.address.dataset, in_quotes(unit));
    } else if (std::abs(value) < usual.plausible.low || std::abs(value) > usual.plausible.high) {
      geometry_.unusable =
          fmt::format("{} has no units, and {:g} is not plausible in {}", node.address.dataset, value,
                      usual.unit_m == 1 ? "metres" : "angstroms");
    }
    return value * usual.unit_m;
  }

  double length_m(const Node& from, const std::vector<std::string>& paths, const Usual& usual) {
    for (const std::string& path : paths) {
      const auto node = try_follow(from, path);
      if (const double value = node ? steady_value(*node) : 0; node && value != 0)
        return in_metres(value, *node, unit_of(*node), usual);
    }
    return 0;
  }

  double wavelength() {
    const std::string instrument = parent_of(detector_.address.dataset);
    const double own = length_m(detector_, {instrument + "/beam/incident_wavelength"}, usual_wavelength);
    if (own != 0 || !around_.entry) return own;
    return length_m(*around_.entry,
                    {"instrument/beam/incident_wavelength", "sample/beam/incident_wavelength",
                     "instrument/monochromator/wavelength"},
                    usual_wavelength);
  }

  /// The field's value where the chain agrees with it or says nothing, and otherwise the chain's.
  double settle(const char* what, double field, double chain, double tolerance) {
    if (std::abs(field - chain) <= tolerance) return field;
    if (field != 0) {
      geometry_.remark +=
          fmt::format("; its depends_on chain overrules the {} of {:g} that it also states", what, field);
    }
    return chain;
  }

  double pixel_size(const char* field, const std::string& axis, const Vector& usual) {
    const double stated = length_m(detector_, {field}, usual_pixel);
    const auto node = try_follow(detector_, axis);
    if (!node) return stated;
    const Vector found = vector_attribute(*node, "vector");
    if (found != Vector{} && std::hypot(found[0] - usual[0], found[1] - usual[1], found[2] - usual[2]) > 1e-6)
      geometry_.unusable = "the detector is turned or tilted";
    const double step = length_m(*node, {"."}, usual_pixel);
    return step == 0 ? stated : settle(field, stated, step, 1e-4 * step);
  }

  /// In pixels.
  std::optional<double> stated_center(const char* name, double pixel_m) {
    const auto node = try_follow(detector_, name);
    if (!node) return std::nullopt;
    const std::string unit = unit_of(*node);
    const double value = std::isnan(number_at(*node, ".").value_or(NAN)) ? NAN : steady_value(*node);
    return unit.empty() || unit.starts_with("pix") || unit == "px"
               ? value
               : in_metres(value, *node, unit, usual_shift) / pixel_m;
  }

  /// A relative path starts from the group that holds `from`. Some writers start it higher up.
  static std::optional<Node> follow_dependency(const Node& from, const std::string& group,
                                               const std::string& path) {
    if (path.starts_with('/')) return try_follow(from, path);
    std::string place = group;
    std::string rest = path;
    for (; rest.starts_with("../"); rest.erase(0, 3)) place = parent_of(place);
    for (;; place = parent_of(place)) {
      if (auto node = try_follow(from, fmt::format("{}/{}", place, rest)); node || place == "/") return node;
    }
  }

  /// Adds up the chain that starts at `path`. Nothing where it is broken.
  std::optional<Vector> position_by(const Node& start, std::string group, std::string path) {
    Vector position{};
    Node node = follow(start, ".");
    for (Index depth = 0; path != "."; ++depth) {
      auto next = follow_dependency(node, group, path);
      if (!next || !next->is_dataset() || depth > 4 * limits::link_depth) {
        geometry_.remark += fmt::format("; its depends_on chain is broken at {}", in_quotes(path));
        return std::nullopt;
      }
      node = std::move(*next);
      const std::string unit = unit_of(node);
      const bool rotates = h5::string_attribute(node.object, "transformation_type") == "rotation" ||
                           unit.starts_with("deg") || unit.starts_with("rad");
      const double value = steady_value(node);
      if (rotates && std::abs(value) > 1e-6) geometry_.unusable = swung;
      const double shift_m = rotates ? 0 : in_metres(value, node, unit, usual_shift);
      const Vector along = vector_attribute(node, "vector");
      for (std::size_t i = 0; i < 3; ++i) position[i] += shift_m * along[i];
      add_offset(node, rotates ? "" : unit, position);
      group = parent_of(node.address.dataset);
      path = h5::string_attribute(node.object, "depends_on").value_or(".");
    }
    return position;
  }

  void add_offset(const Node& node, const std::string& own_unit, Vector& position) {
    const std::string unit = unit_of(node, "offset_units");
    const Vector offset = vector_attribute(node, "offset");
    for (std::size_t i = 0; i < 3; ++i)
      position[i] += in_metres(offset[i], node, unit.empty() ? own_unit : unit, usual_shift);
  }

  /// The outer corner of the first pixel.
  std::optional<Vector> corner_of(const std::string& module) {
    const std::string group = detector_.address.dataset + "/" + module;
    const auto fast = try_follow(detector_, module + "/fast_pixel_direction");
    std::string path = fast ? h5::string_attribute(fast->object, "depends_on").value_or(".") : ".";
    if (path == "." && detector_.has(module + "/module_offset")) path = "module_offset";
    if (path == ".") return std::nullopt;
    auto corner = position_by(detector_, group, path);
    if (corner && fast) add_offset(*fast, unit_of(*fast), *corner);
    return corner;
  }

  void place(const std::string& module) {
    const std::optional<Vector> corner = corner_of(module);
    const auto mount =
        position_by(detector_, detector_.address.dataset, string_at(detector_, "depends_on").value_or("."));
    const double chain_m = corner && (*corner)[2] != 0 ? (*corner)[2] : mount.value_or(Vector{})[2];
    const double stated_m = length_m(detector_, {"detector_distance", "distance"}, usual_distance);
    geometry_.distance_m =
        chain_m == 0 ? stated_m : settle("distance", stated_m, chain_m, 1e-5 * std::abs(chain_m));
    if (geometry_.distance_m < 0) geometry_.unusable = "it puts the detector before the sample";

    const auto column = stated_center("beam_center_x", geometry_.pixel_width_m);
    const auto row = stated_center("beam_center_y", geometry_.pixel_height_m);
    geometry_.beam_center_column = column.value_or(0);
    geometry_.beam_center_row = row.value_or(0);
    if (!corner && !(column && row)) geometry_.unusable = "it gives no beam centre";
    // A chain of nothing but zeros was never filled in.
    if (!corner || (*corner == Vector{} && column && row)) return;
    if ((*corner)[0] == 0 && (*corner)[1] == 0 && (column.value_or(0) != 0 || row.value_or(0) != 0)) {
      geometry_.unusable = fmt::format(
          "its depends_on chain puts the beam at the detector's corner, but beam_center_x and _y are {:g} "
          "and {:g}",
          geometry_.beam_center_column, geometry_.beam_center_row);
      return;
    }
    constexpr double same_pixels = 0.01;
    geometry_.beam_center_column = settle("beam_center_x", geometry_.beam_center_column,
                                          (*corner)[0] / geometry_.pixel_width_m, same_pixels);
    geometry_.beam_center_row = settle("beam_center_y", geometry_.beam_center_row,
                                       (*corner)[1] / geometry_.pixel_height_m, same_pixels);
  }

  const Surroundings& around_;
  const Node& detector_;
  MasterGeometry geometry_;
};

}  // namespace

std::optional<MasterGeometry> read_geometry(const Surroundings& around) {
  if (!around.detector) return std::nullopt;
  try {
    return GeometryReader(around).read();
  } catch (const Error& error) {
    MasterGeometry unread;
    unread.file = around.detector->address.path;
    unread.unusable = error.what();
    return unread;
  }
}

}  // namespace ringfold::io::hdf5
