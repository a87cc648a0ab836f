#include "cli/campaign/new_datasets.hpp"

#include "base/failure.hpp"
#include "io/formats/hdf5/scan_list.hpp"
#include "io/formats/hdf5/writer_signs.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/growing/bliss_scan.hpp"

namespace ringfold::campaign {

NewDatasets::NewDatasets(Manifest manifest, Options table, std::vector<std::string> only)
    : manifest_(std::move(manifest)), table_(std::move(table)), only_(std::move(only)) {}

/// All that decides the datasets, as text: far cheaper than listing them.
std::vector<std::string> NewDatasets::list_files() {
  std::vector<std::string> files;
  const auto add_state = [&](const std::string& path) {
    const FileStatus status = io::WatchedFile(path).status().value_or(FileStatus{});
    files.push_back(fmt::format("{} {}", status.size, status.modified_ns));
  };
  for (const Entry& entry : manifest_.entries) {
    if (!entry.table.empty()) add_state(entry.table);
    if (entry.glob.empty()) continue;
    const io::Address pattern = io::parse_address(entry.glob);
    for (const std::string& path : io::match_glob(pattern.path)) {
      files.push_back(path);
      if (io::is_scan_pattern(pattern.dataset)) add_state(path);
    }
  }
  return files;
}

/// A file is opened only while it has a scan that may still get frames, or when it has changed.
std::vector<io::Address> NewDatasets::find_scans(const io::Address& pattern) {
  if (!io::is_scan_pattern(pattern.dataset)) return {pattern};
  auto entry = scans_.find(pattern.text());
  if (entry == scans_.end())
    entry = scans_.emplace(pattern.text(), Scans{io::WatchedFile(pattern.path)}).first;
  Scans& scans = entry->second;
  if (!scans.file.poll() && scans.is_settled) return scans.found;

  std::vector<std::string> ended;
  scans.is_settled = true;
  const auto is_known = [&](const io::Address& scan) -> std::optional<bool> {
    if (const auto known = scans.holds_frames.find(scan.dataset); known != scans.holds_frames.end())
      return known->second;
    if (io::has_end_time(scan)) {
      ended.push_back(scan.dataset);
      return std::nullopt;
    }
    scans.is_settled = false;
    std::optional<io::BlissScan> bliss = io::BlissScan::named_by({scan.text()});
    bool has_files = true;  // Of several cameras, if it throws. The dataset then fails with that cause.
    attempt([&] { has_files = bliss && bliss->lima_files(); });
    return has_files ? std::optional(true) : std::nullopt;
  };
  Notices unheard;
  if (attempt([&] { scans.found = io::match_scans(pattern, unheard, is_known); })) {
    scans.is_settled = false;
    return scans.found;
  }
  for (const std::string& dataset : ended) scans.holds_frames[dataset] = false;
  for (const io::Address& scan : scans.found) scans.holds_frames[scan.dataset] = true;
  return scans.found;
}

std::vector<Dataset> NewDatasets::poll(Notices& notices) {
  bool has_changed = false;
  if (glance_.is_due()) {
    glance_.spend([&] {
      const std::vector<std::string> before = std::exchange(files_, list_files());
      has_changed = before != files_;
    });
  }
  const auto is_settled = [](const auto& entry) { return entry.second.is_settled; };
  const bool may_have_changed = listing_.is_due() && !std::all_of(scans_.begin(), scans_.end(), is_settled);
  if (!is_first_ && !has_changed && !may_have_changed) return {};

  std::vector<Dataset> all;
  std::optional<Failure> failure;
  listing_.spend([&] {
    failure = attempt([&] {
      all = list_datasets(manifest_, table_, notices,
                          [&](const io::Address& input) { return find_scans(input); });
    });
  });
  if (std::exchange(is_first_, false) && failure) failure->raise();
  if (failure) notices.push_back("no new dataset is taken up: " + failure->message);

  std::set<std::string> chosen;
  for (const std::string& name : only_) {
    attempt([&] {
      for (const Dataset& dataset : select(all, {name})) chosen.insert(dataset.name);
    });
  }
  std::erase_if(all, [&](const Dataset& dataset) {
    return (!only_.empty() && !chosen.contains(dataset.name)) || !seen_.insert(dataset.name).second;
  });
  return all;
}

}  // namespace ringfold::campaign
