#include "io/formats/hdf5/scan_list.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/discover.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/inputs.hpp"
#include "io/formats/parts/mesh.hpp"

namespace ringfold::io {
namespace {

using hdf5::Node;

/// "/2.1/measurement/eiger[0]" is "2.1", "/measurement/eiger" and "[0]".
struct ScanPath {
  std::string scan, below, brackets;

  explicit ScanPath(std::string path) {
    if (const auto open = path.rfind('['); path.ends_with(']') && open != std::string::npos) {
      brackets = path.substr(open);
      path.resize(open);
    }
    path.erase(0, path.find_first_not_of('/'));
    scan = path.substr(0, path.find('/'));
    below = path.substr(scan.size());
  }
};

/// As in a shell, with {a,b} too.
bool matches_scan(std::string pattern, const std::string& name) {
  if (pattern == name) return true;
  for (std::size_t open = 0; (open = pattern.find('{')) != std::string::npos;) {
    const auto close = pattern.find('}', open);
    if (close == std::string::npos) break;
    const std::string choices = join(split(pattern.substr(open + 1, close - open - 1), ','), "|");
    pattern.replace(open, close - open + 1, "@(" + choices + ")");
  }
  return fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

std::vector<std::string> names_matching(const Node& root, const std::string& pattern) {
  std::vector<std::string> names = h5::children(root.object);
  std::erase_if(names, [&](const std::string& name) { return !matches_scan(pattern, name); });
  std::ranges::sort(names, natural_less);
  return names;
}

bool is_hdf5_file(const std::string& path) { return format_of(path, {}).name == "HDF5"; }

Index count_frames(const std::string& file, const FoundArray& array) {
  if (array.shape.size() == 3 && array.shape[0] > 0) return array.shape[0];
  Index frames = 0;
  Notices unheard;
  attempt([&] { frames = open_input({file, array.name}, {}, unheard).frames(); });
  return frames;
}

ScanEntry describe_scan(const Node& root, const Node& entry, const std::string& name) {
  ScanEntry scan{name, hdf5::string_at(entry, "title").value_or("")};
  scan.has_ended = entry.has("end_time");
  for (const FoundArray& array : hdf5::stacks_in(root, "/" + name).arrays) {
    if (scan.datasets.empty()) scan.frames = count_frames(root.address.path, array);
    scan.datasets.push_back(array.name);
  }
  const auto add = [&](std::vector<std::string>& names, const std::string& more) {
    if (std::ranges::count(scan.motors, more) + std::ranges::count(scan.counters, more) == 0)
      names.push_back(more);
  };
  if (const auto positioners = try_follow(entry, "instrument/positioners"))
    scan.motors = series_in(*positioners, 2);
  std::erase_if(scan.motors, is_clock);
  std::vector<std::string> places{
      "measurement", "instrument/NDAttributes", "instrument/detector/NDAttributes", "data", "sample", "."};
  if (!scan.datasets.empty()) places.push_back(hdf5::parent_of(scan.datasets[0]));
  for (const std::string& place : places) {
    const auto group = try_follow(entry, place);
    if (!group) continue;
    const std::vector<std::string> axes = h5::strings_attribute(group->object, "axes");
    for (const std::string& series : series_in(*group, place == "measurement" || scan.frames < 2 ? 1 : 2))
      add(std::ranges::count(axes, series) > 0 ? scan.motors : scan.counters, series);
  }
  return scan;
}

}  // namespace

bool is_scan_pattern(const std::string& dataset) {
  return ScanPath(dataset).scan.find_first_of("*?[{") != std::string::npos;
}

std::string scan_name_of(const std::string& dataset) { return ScanPath(dataset).scan; }

std::vector<ScanEntry> list_scans(const Address& address) {
  if (!is_hdf5_file(address.path)) return {};
  const Node root = hdf5::open_node({address.path});
  const std::string pattern = scan_name_of(address.dataset);
  std::vector<ScanEntry> scans;
  for (const std::string& name : names_matching(root, pattern.empty() ? "*" : pattern)) {
    const auto entry = try_follow(root, name);
    const bool is_named_so = name.starts_with("entry") || hdf5::is_scan_name(name);
    if (!entry && is_named_so) scans.push_back({name});
    if (entry && entry->is_group() && (is_named_so || entry->has_class("NXentry")))
      scans.push_back(describe_scan(root, *entry, name));
  }
  return scans;
}

std::vector<Address> match_scans(const Address& address, Notices& notices,
                                 const std::function<std::optional<bool>(const Address&)>& holds_frames) {
  if (!is_scan_pattern(address.dataset) || !is_hdf5_file(address.path)) return {address};
  const Node root = hdf5::open_node({address.path});
  const ScanPath path(address.dataset);
  if (root.has(path.scan)) return {address};
  std::vector<Address> scans;
  std::vector<std::string> passed_over;
  for (const std::string& name : names_matching(root, path.scan)) {
    const Address scan{address.path, "/" + name + path.below + path.brackets};
    const std::optional<bool> known = holds_frames ? holds_frames(scan) : std::nullopt;
    const hdf5::Stacks stacks = known ? hdf5::Stacks{} : hdf5::stacks_in(root, "/" + name + path.below);
    // Frames whose file is lost are no reason to pass a scan over: opening it says what is wrong.
    if (!known.value_or(!stacks.arrays.empty() || stacks.has_unread_part)) {
      passed_over.push_back(name);
    } else {
      scans.push_back(scan);
    }
  }
  if (!passed_over.empty()) {
    notices.push_back(fmt::format("{}: passing over {} without frames: {}", address.text(),
                                  counted(std::ssize(passed_over), "scan"), list_arrays(passed_over)));
  }
  return scans;
}

}  // namespace ringfold::io
