// Which dataset holds the frames. What the file declares goes before any guess.
#include "io/formats/hdf5/discover.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/inputs.hpp"
#include "io/formats/parts/choose.hpp"

namespace ringfold::io::hdf5 {
namespace {

using Role = FoundArray::Role;

std::string below(const std::string& path, const std::string& link) {
  return link.starts_with('/') ? link : (path.ends_with('/') ? path : path + "/") + link;
}

std::string entry_of(const std::string& path) { return path.substr(0, path.find('/', 1)); }

/// 0 unless the node is a dataset of numbers.
Index rank_of(const Node& node) {
  return node.is_dataset() && pixel_type_of(node.object) ? std::ssize(h5::shape_of(node.object)) : 0;
}

bool holds_spectra(const Node& node) {
  const std::string kind = h5::string_attribute(node.object, "interpretation").value_or("");
  return kind == "spectrum" || kind == "scalar" || kind == "vertex";
}

/// Lists of lit pixels, as pyFAI, HEXRD, ImageD11, SciPy and NXevent_data store them.
bool is_sparse(const std::vector<std::string>& names) {
  const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  return has("frame_ptr") || (has("indices") && (has("frame_ids") || has("indptr"))) ||
         (has("nnz") && has("row")) || (has("event_id") && has("event_time_offset"));
}

/// Follows NeXus's `default` attributes to a group's `signal`. A master's signal is only its first file.
std::optional<std::string> signal_from(const Node& root, std::string path) {
  bool is_spectra = false;
  for (Index depth = 0; depth < limits::link_depth; ++depth) {
    const auto node = try_follow(root, path);
    if (!node) return std::nullopt;
    is_spectra |= holds_spectra(*node);
    if (has_linked_frames(*node) || (rank_of(*node) >= 2 && !is_spectra)) return path;
    auto next = h5::string_attribute(node->object, "signal");
    if (!next) next = h5::string_attribute(node->object, "default");
    // BLISS's `default` only points at the latest scan.
    if (!next || !node->is_group() || is_scan_name(*next)) return std::nullopt;
    path = below(path, *next);
  }
  return std::nullopt;
}

/// The signals of the group `start`, the surest first.
std::vector<std::string> signals_of(const Node& root, const std::string& start) {
  std::vector<std::string> places{start};
  const auto is_entry = [](const std::string& name) { return name.starts_with("entry"); };
  if (start == "/" && std::ranges::count_if(h5::children(root.object), is_entry) == 1)
    places.insert(places.end(), {"/entry/data", "/entry/data/data", "/entry_0000/measurement/data"});
  std::vector<std::string> signals;
  for (const std::string& place : places) {
    if (const auto path = signal_from(root, place)) signals.push_back(*path);
  }
  return signals;
}

/// What a group says of its member `name`.
Role role_in(const Node& group, const std::string& name, const Node& dataset) {
  if (holds_spectra(dataset) || holds_spectra(group)) return Role::other;
  const auto signal = h5::string_attribute(group.object, "signal");
  const bool is_signal = signal == name || h5::number_attribute(dataset.object, "signal") == 1 ||
                         h5::string_attribute(dataset.object, "signal") == "1";
  const std::string place = group.address.dataset;
  const bool is_data =
      name == "data" && (group.has_class("NXdetector") || (group.has_class("NXdata") && !signal) ||
                         place.starts_with("/exchange") || place.ends_with("/data_1"));
  if (!is_signal && !is_data) return Role::unknown;
  return is_named_as_correction(below(place, name)) ? Role::other : Role::data;
}

/// Every array under a group, each once however many links lead to it.
class Search {
 public:
  Search(const Node& group, const std::string& path) { visit_group(group, path, 0); }

  std::vector<FoundArray> arrays;
  std::vector<std::string> failures;
  bool lacks_file = false;
  std::string sparse;  ///< A group of sparse frames.

  FoundArray* find(const Node& node) {
    const auto known = places_.find(node.identity());
    return known == places_.end() ? nullptr : &arrays[known->second];
  }

 private:
  void add(const Node& node, FoundArray array) {
    if (FoundArray* known = find(node)) {
      known->role = std::max(known->role, array.role);
      return;
    }
    places_[node.identity()] = arrays.size();
    arrays.push_back(std::move(array));
  }

  void visit_group(const Node& group, const std::string& path, Index depth) {
    if (depth > 4 * limits::link_depth || !groups_.insert(group.identity()).second) return;
    if (has_linked_frames(group)) return add(group, {path, {0, 0, 0}, Role::data});
    std::vector<std::string> names = h5::children(group.object);
    if (is_sparse(names)) {
      sparse = path;
      return;
    }
    std::ranges::sort(names, natural_less);
    std::stable_partition(names.begin(), names.end(),
                          [](const auto& name) { return name == "measurement" || name == "data"; });
    for (const std::string& name : names) {
      const bool describes_frames =
          name == "detectorSpecific" || name.ends_with("_channel") || name == "original_metadata";
      if (describes_frames || name.starts_with("positioners")) continue;
      try {
        const Node child = follow(group, name);
        if (child.is_group()) visit_group(child, below(path, name), depth + 1);
        if (rank_of(child) >= 2)
          add(child, {below(path, name), h5::shape_of(child.object), role_in(group, name, child)});
      } catch (const Error& error) {
        failures.emplace_back(error.what());
        lacks_file |= dynamic_cast<const NoSuchLink*>(&error) == nullptr;
      }
    }
  }

  std::set<std::string> groups_;
  std::map<std::string, std::size_t> places_;
};

bool is_frames(const FoundArray& array) {
  return array.role >= Role::data ||
         (array.role == Role::unknown && array.shape.size() > 2 && !is_named_as_correction(array.name));
}

/// A file's `default` names one entry. Lima sets it to the latest of a series, which is no choice at all.
void check_other_entries(const Node& root, const std::string& path, Opening& opening) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> names = h5::children(root.object);
  if (names.size() == 1) return;
  std::ranges::sort(names, natural_less);
  const Node chosen = follow(root, path);
  std::vector<FoundArray> others;
  for (const std::string& name : names) {
    const auto entry = "/" + name == entry_of(path) ? std::nullopt : try_follow(root, name);
    if (!entry || !entry->is_group() || !(entry->has_class("NXentry") || name.starts_with("entry"))) continue;
    Search search(*entry, "/" + name);
    if (search.find(chosen) != nullptr) continue;
    const auto frames = std::ranges::find_if(search.arrays, is_frames);
    if (frames != search.arrays.end()) others.push_back(*frames);
    if (others.size() == most_named) break;
  }
  if (others.empty()) return;
  const std::string& file = root.address.path;
  if (is_lima_entry(entry_of(path)) && is_lima_entry(entry_of(others.front().name))) {
    others.push_back({path, chosen.is_dataset() ? h5::shape_of(chosen.object) : std::vector<Index>(3)});
    throw Refused("{} holds frames in several entries; name one, or several to join them:{}", file,
                  list_addresses(file, others));
  }
  opening.notices.push_back(fmt::format("using {}::{}, the file's default; other entries hold frames too:{}",
                                        file, path, list_addresses(file, others)));
}

Node follow_or_list(const Node& root, const std::string& path) {
  try {
    return follow(root, path);
  } catch (const NoSuchLink& error) {
    const Search search(root, "/");
    if (search.arrays.empty()) throw;
    throw Refused("{}\nThese have two axes or more:{}", error.what(),
                  list_addresses(root.address.path, search.arrays));
  }
}

/// A declaration chooses within one entry, never between entries.
void keep_entries_equal(std::vector<FoundArray>& arrays) {
  std::set<std::string> declaring;
  for (const FoundArray& array : arrays) {
    if (array.role == Role::data) declaring.insert(entry_of(array.name));
  }
  for (FoundArray& array : arrays) {
    const std::string entry = entry_of(array.name);
    const bool is_entry = entry.starts_with("/entry") || is_scan_name(entry);
    if (is_entry && !declaring.empty() && !declaring.contains(entry) && array.role == Role::unknown &&
        array.shape.size() > 2 && !is_named_as_correction(array.name))
      array.role = Role::data;
  }
}

/// Adds to a refusal among the scans of BLISS how to take them all.
FoundArray choose_frames(const std::string& file, const std::vector<FoundArray>& arrays,
                         const ReadOptions& options, Opening& opening) {
  try {
    return choose_array(file, arrays, options, opening.notices, opening.revisions);
  } catch (const Refused& error) {
    const std::string first = entry_of(arrays.front().name);
    if (!is_scan_name(first) || first == entry_of(arrays.back().name)) throw;
    throw Refused("{}\n{} joins all scans, and `ringfold inspect` lists them", error.what(),
                  shell_word(file + "::/*.1"));
  }
}

}  // namespace

bool is_scan_name(const std::string& name) {
  const auto parts = split(name.substr(name.find_last_of("_/") + 1), '.');
  return parts.size() == 2 && to_integer(parts[0]) && to_integer(parts[1]);
}

Stacks stacks_in(const Node& root, const std::string& path) {
  Stacks stacks;
  try {
    const Node node = follow(root, path);
    if (rank_of(node) >= 2) stacks.arrays = {{path, h5::shape_of(node.object), Role::data}};
    if (node.is_group()) {
      Search search(node, path);
      stacks = {std::move(search.arrays), search.lacks_file};
    }
  } catch (const Error& error) {
    stacks.has_unread_part = dynamic_cast<const NoSuchLink*>(&error) == nullptr;
  }
  std::erase_if(stacks.arrays, [&](const FoundArray& array) {
    // In BLISS even one image has three axes, and spectra have two. A master's links have no known shape.
    const bool is_empty = array.shape.front() == 0 && array.shape.back() > 0;
    return !is_frames(array) || is_empty || (array.shape.size() == 2 && is_scan_name(entry_of(path)));
  });
  return stacks;
}

std::string find_frames(const Node& root, const std::string& given, Opening& opening) {
  std::string start = below("/", given);
  const Node node = follow_or_list(root, start);
  if (!node.is_group()) return start;

  std::vector<std::string> signals = signals_of(root, start);
  const auto is_correction = [&](const std::string& path) {
    return !opening.options.frames_only &&
           is_named_as_correction(path.starts_with(start) ? path.substr(start.size()) : path);
  };
  if (!signals.empty() && is_correction(signals.front()))
    opening.revisions.push_back(fmt::format("{} is not taken for the frames", signals.front()));
  std::erase_if(signals, is_correction);
  // A signal with two axes may be a map or a table, so it has to stand against the other datasets.
  for (const std::string& path : signals) {
    if (rank_of(follow(root, path)) == 2) continue;
    if (start == "/") check_other_entries(root, path, opening);
    return path;
  }

  Search search(node, start);
  const std::string& file = root.address.path;
  FoundArray* signal = signals.empty() ? nullptr : search.find(follow(root, signals.front()));
  if (signal != nullptr) signal->role = Role::signal;
  keep_entries_equal(search.arrays);
  if (std::ranges::none_of(search.arrays, is_frames)) {
    if (!search.sparse.empty()) {
      throw Refused(
          "{}::{} holds sparse frames, which are lists of lit pixels; write them out as images first, with "
          "the "
          "program that made them (densify-Bragg for pyFAI's)",
          file, search.sparse);
    }
    // What cannot be opened may be the frames, and an image beside them only their mask.
    if (!search.failures.empty()) throw Refused(search.failures.front());
  }
  if (search.arrays.empty()) {
    throw Refused("{} holds no numeric dataset of two axes or more under {}; {}", file, start,
                  is_scan_name(start) ? "`ringfold inspect` lists the scans that have frames"
                                      : "check that it is the right file");
  }
  // Whoever names a group of darks means them.
  ReadOptions options = opening.options;
  const bool has_one_stack = search.arrays.size() == 1 && search.arrays.front().shape.size() > 2;
  options.frames_only |= start != "/" && (has_one_stack || is_named_as_correction(start));
  const FoundArray chosen = choose_frames(file, search.arrays, options, opening);
  if (start == "/" && chosen.role == Role::signal) check_other_entries(root, chosen.name, opening);
  if (!search.failures.empty()) {
    opening.notices.push_back(fmt::format("using {}::{}; another part of the file cannot be read: {}", file,
                                          chosen.name, search.failures.front()));
  }
  return chosen.name;
}

}  // namespace ringfold::io::hdf5
