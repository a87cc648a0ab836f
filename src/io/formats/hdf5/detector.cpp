// NeXus's NXdetector, as Dectris and NXmx masters fill it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/chunks/visit.hpp"
#include "io/formats/hdf5/metadata.hpp"

namespace ringfold::io::hdf5 {
namespace {

bool has_class(const Node& node, const char* name) {
  return node.is_group() && h5::string_attribute(node.object, "NX_class") == name;
}

/// The one group of this class in `group`.
std::optional<Node> only_child(const Node& group, const char* nexus_class) {
  std::optional<Node> found;
  for (const std::string& name : h5::children(group.object)) {
    auto child = try_follow(group, name);
    if (!child || !has_class(*child, nexus_class)) continue;
    if (found) return std::nullopt;
    found = std::move(child);
  }
  return found;
}

std::optional<Node> detector_of(const Node& entry, const Node& frames) {
  // Where there are several detectors, the frames lie in their own.
  if (frames.address.path == entry.address.path) {
    auto holder = try_follow(entry, parent_of(frames.address.dataset));
    if (holder && has_class(*holder, "NXdetector")) return holder;
  }
  if (auto usual = try_follow(entry, "instrument/detector"); usual && usual->is_group()) return usual;
  const auto instrument = try_follow(entry, "instrument");
  return instrument && instrument->is_group() ? only_child(*instrument, "NXdetector") : std::nullopt;
}

void add_mask(const Node& dataset, FrameShape shape, Opening& opening, Metadata& metadata) {
  const Frames frames = frames_of(dataset, opening);
  if (frames.frame_shape() != shape || frames.count() != 1)
    throw Refused("{} is not one image of {}", dataset.name(), shape.text());
  auto& mask = metadata.pixel_mask ? *metadata.pixel_mask
                                   : metadata.pixel_mask.emplace(Image<std::uint8_t>{shape, {}});
  mask.values.resize(shape.pixels());
  // The upper bits only describe a pixel, as "interpolated" does.
  visit_pixels({"HDF5", shape, frames.type, frames.segments, {}, {}}, dataset.name(),
               [&](ByteView bytes, PixelType type) {
                 with_pixel_type(type, [&](auto pixel) {
                   std::uint8_t* const masked = mask.values.data();
                   for (Index i = 0, count = shape.pixels(); i < count; ++i) {
                     std::memcpy(&pixel, bytes.data() + i * sizeof pixel, sizeof pixel);
                     if constexpr (std::is_integral_v<decltype(pixel)>) {
                       masked[i] |= (pixel & 0xFFFF) != 0;
                     } else {
                       masked[i] |= pixel != 0;
                     }
                   }
                 });
               });
}

void read_masks(const Node& detector, FrameShape shape, const std::string& channel, Opening& opening,
                Metadata& metadata) {
  std::vector<std::string> paths{"detectorSpecific/pixel_mask"};
  for (const std::string& name : h5::children(detector.object)) {
    if (name == "pixel_mask" || (name.starts_with("pixel_mask_") && to_integer(name.substr(11))))
      paths.push_back(name);
    // The difference of two thresholds is spoilt wherever either is.
    const bool is_wanted =
        name == channel + "_channel" || (channel == "difference" && name.ends_with("_channel"));
    if (is_wanted) paths.push_back(name + "/pixel_mask");
  }
  std::vector<Address> read;
  for (const std::string& path : paths) {
    if (H5Lexists(detector.object, path.c_str(), H5P_DEFAULT) <= 0) continue;
    try {
      const Node dataset = follow(detector, path);
      if (std::count(read.begin(), read.end(), dataset.address) == 0)
        add_mask(dataset, shape, opening, metadata);
      read.push_back(dataset.address);
    } catch (const Error& error) {
      opening.notices.push_back(
          fmt::format("the file's pixel_mask is NOT applied, so pass --mask: {}", error.what()));
    }
  }
}

class GeometryReader {
 public:
  GeometryReader(const Node& entry, const Node& detector) : entry_(entry), detector_(detector) {}

  std::optional<MasterGeometry> read() {
    geometry_.file = detector_.address.path;
    geometry_.description = string_at(detector_, "description").value_or("");
    geometry_.sensor_material = string_at(detector_, "sensor_material").value_or("");
    geometry_.sensor_thickness_m = length_m(detector_, {"sensor_thickness"});
    geometry_.pixel_width_m = length_m(detector_, {"x_pixel_size", "module/fast_pixel_direction"});
    geometry_.pixel_height_m = length_m(detector_, {"y_pixel_size", "module/slow_pixel_direction"});
    if (!(geometry_.pixel_width_m > 0 && geometry_.pixel_height_m > 0)) return std::nullopt;
    geometry_.distance_m = length_m(detector_, {"detector_distance", "distance"});
    geometry_.wavelength_m =
        length_m(entry_,
                 {"instrument/beam/incident_wavelength", "sample/beam/incident_wavelength",
                  "instrument/monochromator/wavelength"},
                 1e-10);
    check_direction("module/fast_pixel_direction", {-1, 0, 0});
    check_direction("module/slow_pixel_direction", {0, -1, 0});
    if (std::abs(number_at(detector_, "goniometer/two_theta").value_or(0)) > 1e-6) geometry_.unusable = swung;

    // NeXus's x runs against the columns, y against the rows, and z along the beam.
    const std::optional<Vector> corner = first_pixel_position();
    if (geometry_.distance_m == 0 && corner) geometry_.distance_m = (*corner)[2];
    geometry_.beam_center_column = center("beam_center_x", geometry_.pixel_width_m, corner, 0);
    geometry_.beam_center_row = center("beam_center_y", geometry_.pixel_height_m, corner, 1);
    return geometry_;
  }

 private:
  using Vector = std::array<double, 3>;
  static constexpr const char* swung = "the detector is not at right angles to the beam";

  double metres_per_unit(const Node& node, const char* attribute, double usual) {
    const std::string unit = lower_case(trim(h5::string_attribute(node.object, attribute).value_or("")));
    constexpr std::array<std::pair<std::string_view, double>, 17> units{{{"m", 1},
                                                                         {"meter", 1},
                                                                         {"metre", 1},
                                                                         {"meters", 1},
                                                                         {"cm", 1e-2},
                                                                         {"mm", 1e-3},
                                                                         {"um", 1e-6},
                                                                         {"µm", 1e-6},
                                                                         {"μm", 1e-6},
                                                                         {"micron", 1e-6},
                                                                         {"microns", 1e-6},
                                                                         {"nm", 1e-9},
                                                                         {"angstrom", 1e-10},
                                                                         {"angstroms", 1e-10},
                                                                         {"a", 1e-10},
                                                                         {"Å", 1e-10},
                                                                         {"pm", 1e-12}}};
    for (const auto& [name, metres] : units) {
      if (unit == name) return metres;
    }
    if (!unit.empty())
      geometry_.unusable = fmt::format("{} is in the unknown unit {}", node.address.dataset, in_quotes(unit));
    return usual;
  }

  double length_m(const Node& from, std::initializer_list<const char*> paths, double usual_unit = 1) {
    for (const char* path : paths) {
      const auto node = try_follow(from, path);
      const double value = node ? h5::number_at(node->object, ".").value_or(0) : 0;
      if (node && std::isfinite(value) && value != 0)
        return value * metres_per_unit(*node, "units", usual_unit);
    }
    return 0;
  }

  double center(const char* name, double pixel_m, const std::optional<Vector>& corner, std::size_t axis) {
    const auto node = try_follow(detector_, name);
    if (!node) {
      if (!corner) geometry_.unusable = "it gives no beam centre";
      return corner ? (*corner)[axis] / pixel_m : 0;
    }
    const bool in_pixels =
        lower_case(h5::string_attribute(node->object, "units").value_or("pixel")).starts_with("pix");
    return h5::number_at(node->object, ".").value_or(0) *
           (in_pixels ? 1 : metres_per_unit(*node, "units", pixel_m) / pixel_m);
  }

  static Vector vector_attribute(const Node& node, const char* name) {
    const std::vector<double> values = h5::numbers_attribute(node.object, name);
    return values.size() == 3 ? Vector{values[0], values[1], values[2]} : Vector{};
  }

  void check_direction(const char* path, const Vector& usual) {
    const auto node = try_follow(detector_, path);
    const Vector found = node ? vector_attribute(*node, "vector") : Vector{};
    if (found != Vector{} &&
        std::hypot(found[0] - usual[0], found[1] - usual[1], found[2] - usual[2]) > 1e-6) {
      geometry_.unusable = "the detector is turned or tilted";
    }
  }

  /// Adds up the chain of `depends_on`.
  std::optional<Vector> first_pixel_position() {
    auto node = try_follow(detector_, "module/module_offset");
    const bool starts_at_pixel = node.has_value();
    if (const auto path = string_at(detector_, "depends_on"); !node && path)
      node = try_follow(detector_, *path);
    Vector position{};
    for (Index depth = 0; node && node->is_dataset() && depth < limits::link_depth; ++depth) {
      const double value = h5::number_at(node->object, ".").value_or(0);
      if (h5::string_attribute(node->object, "transformation_type") == "rotation") {
        if (std::abs(value) > 1e-6) geometry_.unusable = swung;
      } else {
        const double unit = metres_per_unit(*node, "units", 1);
        const Vector along = vector_attribute(*node, "vector");
        const Vector offset = vector_attribute(*node, "offset");
        for (std::size_t i = 0; i < 3; ++i)
          position[i] += value * unit * along[i] + offset[i] * metres_per_unit(*node, "offset_units", unit);
      }
      const std::string next = h5::string_attribute(node->object, "depends_on").value_or(".");
      if (next == ".") return starts_at_pixel ? std::optional(position) : std::nullopt;
      node =
          try_follow(detector_, next.starts_with('/') ? next : parent_of(node->address.dataset) + "/" + next);
    }
    return std::nullopt;
  }

  const Node& entry_;
  const Node& detector_;
  MasterGeometry geometry_;
};

}  // namespace

Surroundings surroundings_of(const Node& root, const std::string& path, const Node& frames) {
  Surroundings around{follow(root, frames.is_group() ? path : parent_of(path)), std::nullopt, std::nullopt};
  auto entry = try_follow(root, path.substr(0, path.find('/', path.find_first_not_of('/'))));
  if (entry && entry->is_group()) {
    around.detector = detector_of(*entry, frames);
    around.entry = std::move(entry);
  }
  return around;
}

void read_detector(const Surroundings& around, FrameShape shape, const std::string& channel, Opening& opening,
                   Metadata& metadata) {
  if (!around.detector || !around.entry) return;
  const Node& detector = *around.detector;
  read_masks(detector, shape, channel, opening, metadata);
  metadata.geometry = GeometryReader(*around.entry, detector).read();
  for (const std::string& flag :
       {std::string("flatfield_correction_applied"), std::string("flatfield_applied")}) {
    metadata.flat_applied |= number_at(detector, flag).value_or(0) != 0;
  }
}

}  // namespace ringfold::io::hdf5
