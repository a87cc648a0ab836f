// Which detector of a file recorded the frames.
#include <algorithm>

#include "base/text.hpp"
#include "io/formats/hdf5/metadata.hpp"

namespace ringfold::io::hdf5 {
namespace {

std::string last_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_detector(const Node& node) {
  if (!node.is_group()) return false;
  if (h5::string_attribute(node.object, "NX_class")) return node.has_class("NXdetector");
  return node.address.dataset.ends_with("/instrument/detector") ||
         (parent_of(node.address.dataset).ends_with("/instrument") && node.has("data"));
}

std::vector<Node> detectors_in(const Node& entry) {
  std::vector<Node> detectors;
  const auto add = [&](std::optional<Node> node) {
    const auto is_it = [&](const Node& known) { return known.address == node->address; };
    if (node && is_detector(*node) && std::ranges::none_of(detectors, is_it))
      detectors.push_back(std::move(*node));
  };
  add(try_follow(entry, "instrument/detector"));
  for (const std::string& name : h5::children(entry.object)) {
    auto group = try_follow(entry, name);
    if (group && group->is_group() && (name == "instrument" || group->has_class("NXinstrument"))) {
      for (const std::string& member : h5::children(group->object)) add(try_follow(*group, member));
    }
    add(std::move(group));
  }
  return detectors;
}

/// Of the innermost entry or subentry on the way to the frames that has any.
std::vector<Node> detectors_around(const Node& root, std::string path) {
  for (; path != "/"; path = parent_of(path)) {
    const auto group = try_follow(root, path);
    if (!group || !group->is_group()) continue;
    if (parent_of(path) != "/" && !group->has_class("NXentry") && !group->has_class("NXsubentry")) continue;
    if (std::vector<Node> detectors = detectors_in(*group); !detectors.empty()) return detectors;
  }
  return {};
}

std::optional<Node> detector_of(const Node& root, const std::string& path, const Node& group,
                                const Node& frames, Opening& opening) {
  if (is_detector(group)) return follow(group, ".");
  std::vector<Node> detectors = detectors_around(root, path);
  const auto data_of = [](const Node& detector) { return try_follow(detector, "data"); };
  auto own = std::ranges::find_if(detectors, [&](const Node& detector) {
    const auto data = data_of(detector);
    return parent_of(frames.address.dataset) == detector.address.dataset ||
           (data && data->identity() == frames.identity());
  });
  // Diamond and others give a detector and its NXdata one name.
  if (own == detectors.end()) {
    own = std::ranges::find_if(detectors, [&](const Node& detector) {
      return last_name(detector.address.dataset) == last_name(group.address.dataset);
    });
  }
  if (own != detectors.end()) return std::move(*own);

  // In a master, the one detector's `data` may be no more than the first data file.
  if (detectors.size() == 1 && last_name(group.address.dataset) == "data")
    return std::move(detectors.front());
  std::erase_if(detectors, [&](const Node& detector) { return data_of(detector).has_value(); });
  if (detectors.empty()) return std::nullopt;
  const bool is_usual = last_name(detectors.front().address.dataset) == "detector";
  const auto has_pixels = [](const Node& detector) {
    return detector.has("pixel_mask") || detector.has("x_pixel_size");
  };
  if (detectors.size() == 1) return std::move(detectors.front());
  if (std::ranges::any_of(std::span(detectors).subspan(is_usual ? 1 : 0), has_pixels)) {
    opening.notices.push_back(fmt::format(
        "{} does not say which of its detectors recorded {}, so the mask and limits of {} are used",
        root.address.path, path, is_usual ? detectors.front().address.dataset : "none"));
  }
  return is_usual ? std::optional(std::move(detectors.front())) : std::nullopt;
}

}  // namespace

Surroundings surroundings_of(const Node& root, const std::string& path, const Node& frames,
                             Opening& opening) {
  Surroundings around{follow(root, frames.is_group() ? path : parent_of(path)), std::nullopt, std::nullopt};
  auto entry = try_follow(root, path.substr(0, path.find('/', path.find_first_not_of('/'))));
  if (entry && entry->is_group()) around.entry = std::move(entry);
  around.detector = detector_of(root, path, around.group, frames, opening);
  return around;
}

}  // namespace ringfold::io::hdf5
