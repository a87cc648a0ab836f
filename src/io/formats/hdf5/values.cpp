// Motors and counters by name.
#include <algorithm>

#include "base/text.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/parts/choose.hpp"

namespace ringfold::io::hdf5 {
namespace {

/// Where an entry keeps them, in the order in which a name is looked for.
std::vector<std::string> places_in(const std::string& entry) {
  std::vector<std::string> places;
  for (const char* place : {"", "/measurement", "/instrument/positioners", "/instrument/NDAttributes",
                            "/instrument/detector/NDAttributes", "/data", "/instrument", "/sample"})
    places.push_back(entry + place);
  return places;
}

std::vector<std::string> places_to_look(const Node& root, const std::optional<std::string>& frames) {
  if (frames) {
    auto places =
        std::vector{parent_of(*frames), *frames} + places_in(frames->substr(0, frames->find('/', 1)));
    places.insert(places.begin() + 5, "/");  // After BLISS's own places.
    return places;
  }
  const std::vector<std::string> entries = h5::children(root.object);
  return std::vector<std::string>{"/"} +
         (entries.size() == 1 ? places_in("/" + entries[0]) : std::vector<std::string>{});
}

Node find_values(const Node& root, const std::string& path, const std::optional<std::string>& frames) {
  if (path.starts_with('/')) {
    auto node = series_at(root, path);
    return node ? std::move(*node) : follow(root, path);
  }
  const std::vector<std::string> places = places_to_look(root, frames);
  for (const std::string& place : places) {
    if (auto node = try_follow(root, fmt::format("{}/{}", place, path)); node && node->is_dataset())
      return std::move(*node);
  }
  std::vector<std::string> names;
  for (const std::string& place : places) {
    if (auto node = series_at(root, fmt::format("{}/{}", place, path))) return std::move(*node);
    if (const auto group = try_follow(root, place)) {
      // A link that leads nowhere has a cause to tell.
      if (group->has(path)) return follow(*group, path);
      for (const std::string& name : series_in(*group, 0)) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
  }
  if (names.empty()) return follow(root, path);
  throw Refused("{} has no motor or counter {}{}; it has {}{}", root.address.path, in_quotes(path),
                frames ? " beside " + *frames : "", list_arrays(names), suggestion(path, names));
}

/// A writer that adds values as they come leaves room for more.
bool can_grow(const Node& dataset) {
  const h5::Handle space = h5::own(H5Dget_space(dataset.object), "{}", dataset.name());
  std::vector<hsize_t> most(h5::extent_of(space).size());
  H5Sget_simple_extent_dims(space, nullptr, most.data());
  return std::ranges::any_of(most, [](hsize_t extent) { return extent > 1; });
}

}  // namespace

std::optional<Node> series_at(const Node& group, const std::string& name) {
  auto node = try_follow(group, name);
  if (node && node->is_group()) node = try_follow(*node, node->has("value") ? "value" : "data");
  return node && node->is_dataset() && pixel_type_of(node->object) ? std::move(node) : std::nullopt;
}

std::vector<std::string> series_in(const Node& group, Index least) {
  std::vector<std::string> names = group.is_group() ? h5::children(group.object) : std::vector<std::string>{};
  std::erase_if(names, [&](const std::string& name) {
    const auto node = series_at(group, name);
    const std::vector<Index> shape = node ? h5::shape_of(node->object) : std::vector<Index>{};
    return !node || shape.size() > 1 || (shape.empty() ? 0 : shape[0]) < least;
  });
  return names;
}

StoredValues read_values(const Address& address, const std::optional<std::string>& frames) {
  if (address.dataset.empty())
    throw Refused("{} names no dataset in the file; write FILE::/path/to/values", address.path);
  const Node node = find_values(open_node({address.path}), address.dataset, frames);
  // BLISS and NeXus name a counter by its group.
  std::vector<std::string> words = split(address.dataset, '/');
  std::erase(words, "");
  if (words.size() > 1 && (words.back() == "data" || words.back() == "value")) words.pop_back();
  Series series{words.empty() ? "" : words.back(), h5::string_attribute(node.object, "units").value_or(""),
                values_of(node)};
  return {.series = std::move(series), .stands_still = !can_grow(node), .shape = h5::shape_of(node.object)};
}

}  // namespace ringfold::io::hdf5
