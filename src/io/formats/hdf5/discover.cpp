#include "io/formats/hdf5/discover.hpp"

#include <algorithm>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/dataset.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io::hdf5 {
namespace {

std::string below(const std::string& path, const std::string& link) {
  return link.starts_with('/') ? link : (path.ends_with('/') ? path : path + "/") + link;
}

/// 0 unless the node is a dataset of numbers.
Index rank_of(const Node& node) {
  return node.is_dataset() && pixel_type_of(node.object) ? std::ssize(h5::shape_of(node.object)) : 0;
}

/// The same for every hard link to one object.
std::string identity_of(const Node& node) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  h5::check(H5Oget_info3(node.object, &info, H5O_INFO_BASIC), "{}", node.name());
  const std::string place(reinterpret_cast<const char*>(&info.token), sizeof info.token);
#else
  H5O_info_t info{};
  h5::check(H5Oget_info2(node.object, &info, H5O_INFO_BASIC), "{}", node.name());
  const std::string place = std::to_string(info.addr);
#endif
  return node.address.path + "::" + place;
}

/// BLISS names its scans 1.1, 2.1, ..., and its `default` only points at the latest.
bool is_scan_name(const std::string& name) {
  const auto parts = split(name.substr(name.find_last_of("_/") + 1), '.');
  return parts.size() == 2 && to_integer(parts[0]) && to_integer(parts[1]);
}

/// Follows NeXus's `default` attributes to a group's `signal`. A master's signal is only its first file.
std::optional<std::string> default_frames(const Node& root, std::string path) {
  for (Index depth = 0; depth < limits::link_depth; ++depth) {
    const auto node = try_follow(root, path);
    if (!node) return std::nullopt;
    if (rank_of(*node) >= 3 || has_linked_frames(*node)) return path;
    auto next = h5::string_attribute(node->object, "signal");
    if (!next) next = h5::string_attribute(node->object, "default");
    if (!next || !node->is_group() || is_scan_name(*next)) return std::nullopt;
    path = below(path, *next);
  }
  return std::nullopt;
}

std::optional<std::string> conventional_frames(const Node& root) {
  const auto entries = h5::children(root.object);
  if (std::count_if(entries.begin(), entries.end(),
                    [](const std::string& name) { return name.starts_with("entry"); }) > 1) {
    return std::nullopt;
  }
  for (const char* start : {"/entry/data", "/entry/data/data", "/entry_0000/measurement/data"}) {
    if (auto path = default_frames(root, start)) return path;
  }
  return std::nullopt;
}

struct Search {
  std::vector<std::pair<std::string, std::string>> stacks;  ///< Path and shape.
  std::vector<std::pair<std::string, std::string>> images;
  std::vector<std::string> failures;
  std::set<std::string> seen;

  void visit(const Node& node, const std::string& path, Index depth) {
    if (depth > 4 * limits::link_depth || !seen.insert(identity_of(node)).second) return;
    if (has_linked_frames(node)) {
      stacks.emplace_back(path, "linked data files");
    } else if (node.is_group()) {
      visit_children(node, path, depth);
    } else if (const Index rank = rank_of(node); rank >= 2) {
      std::vector<std::string> extents;
      for (const Index extent : h5::shape_of(node.object)) extents.push_back(std::to_string(extent));
      (rank > 2 ? stacks : images).emplace_back(path, join(extents, " x "));
    }
  }

  void visit_children(const Node& group, const std::string& path, Index depth) {
    std::vector<std::string> names = h5::children(group.object);
    std::sort(names.begin(), names.end(), natural_less);
    std::stable_partition(names.begin(), names.end(),
                          [](const std::string& name) { return name == "measurement" || name == "data"; });
    for (const std::string& name : names) {
      const bool describes_frames =
          name == "detectorSpecific" || name.ends_with("_channel") || name == "original_metadata";
      if (describes_frames || name.starts_with("positioners")) continue;
      try {
        visit(follow(group, name), below(path, name), depth + 1);
      } catch (const Error& error) {
        failures.emplace_back(error.what());
      }
    }
  }
};

[[noreturn]] void refuse_choice(const std::string& file,
                                const std::vector<std::pair<std::string, std::string>>& candidates) {
  constexpr std::size_t most_shown = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(candidates.size(), most_shown); ++i)
    list += fmt::format("\n  {}::{}  ({})", file, candidates[i].first, candidates[i].second);
  if (candidates.size() > most_shown) list += fmt::format("\n  and {} more", candidates.size() - most_shown);
  throw Refused("{} holds {} datasets that could be the frames; name one:{}", file, candidates.size(), list);
}

}  // namespace

std::string find_frames(const Node& root, const std::string& given, Notices& notices) {
  std::string start = below("/", given);
  const Node node = follow(root, start);
  if (!node.is_group()) return start;
  if (auto path = default_frames(root, start)) return *path;
  if (auto path = start == "/" ? conventional_frames(root) : std::nullopt) return *path;

  Search search;
  search.visit(node, start, 0);
  const std::string& file = root.address.path;
  // What cannot be opened may be the frames, and an image beside them only their mask.
  if (search.stacks.empty() && !search.failures.empty()) throw Refused(search.failures.front());
  const auto& candidates = search.stacks.empty() ? search.images : search.stacks;
  if (candidates.empty())
    throw Refused("{} holds no numeric dataset of two axes or more under {}; check that it is the right file",
                  file, start);
  if (candidates.size() > 1) refuse_choice(file, candidates);
  if (!search.failures.empty())
    notices.push_back(fmt::format("using {}::{}; another part of the file cannot be read: {}", file,
                                  candidates.front().first, search.failures.front()));
  return candidates.front().first;
}

}  // namespace ringfold::io::hdf5
