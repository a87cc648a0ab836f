#include "io/results/earlier_rows.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/damage.hpp"
#include "io/results/folder.hpp"
#include "io/results/identity.hpp"
#include "io/results/row_set.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {
namespace {

/// Gets every flagged row of the run's subfiles, the good ones last. Their checksums are left to the merge.
void visit_labels(Target target,
                  const std::function<void(Subfile&, std::span<const RowLabel> by_slot)>& visit) {
  target.rows = limits::frames;
  for (const bool skipped : {true, false}) {
    for (const std::string& name : list_subfiles(target, skipped)) {
      std::optional<Subfile> subfile = Subfile::open(target, name);
      if (!subfile) continue;
      const std::vector<Record> records = subfile->records();
      std::vector<std::uint64_t> contents(records.size());
      subfile->read(target.columns.size() - 1, {0, std::ssize(records)},
                    std::as_writable_bytes(std::span(contents)));
      std::vector<RowLabel> labels;
      labels.reserve(records.size());
      for (const Record& record : records) {
        labels.push_back({record.row,
                          record.flag == Record::success ? record.label().status : RowStatus::pending,
                          contents[labels.size()]});
      }
      visit(*subfile, labels);
    }
  }
}

bool still_holds(const RowLabel& label, std::span<const std::uint64_t> contents) {
  return label.row < std::ssize(contents) && label.content != 0 && label.content == contents[label.row];
}

bool is_stale(const RowLabel& label, std::span<const std::uint64_t> contents) {
  return label.status != RowStatus::pending && !still_holds(label, contents);
}

/// What a run has stored, by row.
struct EarlierRows {
  std::vector<RowStatus> statuses;
  std::vector<std::uint64_t> contents;
  std::vector<std::uint64_t> stamps;

  void read_result(const std::string& path, Index rows) {
    const h5::Handle file = h5::open_file(path);
    statuses = read_statuses(file);
    contents = read_hashes(file, content_path, rows);
    stamps = read_hashes(file, stamp_path, rows);
  }

  /// Returns whether any lie beyond `most_rows`; those are left out.
  bool add_subfiles(const Target& target, Index most_rows) {
    bool has_more = false;
    statuses.resize(most_rows, RowStatus::pending);
    contents.resize(most_rows);
    visit_labels(target, [&](Subfile&, std::span<const RowLabel> labels) {
      for (const RowLabel& label : labels) {
        if (label.status == RowStatus::pending) continue;
        has_more |= label.row >= most_rows;
        if (label.row >= most_rows ||
            (statuses[label.row] == RowStatus::good && label.status != RowStatus::good))
          continue;
        statuses[label.row] = label.status;
        contents[label.row] = label.content;
      }
    });
    return has_more;
  }
};

std::string first_path(const StoredRun& run) {
  const NamedTexts files = file_entries(run.identity);
  std::vector<std::string> parts = split(files.empty() ? "" : files[0].second, '|');
  parts.resize(std::max<std::size_t>(parts.size(), 2) - 2);
  return join(parts, "|");
}

/// `may_differ` tells the rows that are expected to change, and are simply made again. Returns the others.
std::vector<Range> compare_each(const EarlierRows& earlier, const InputRecord& record,
                                const std::function<bool(Index row)>& may_differ, Comparison& comparison) {
  std::vector<Range> changed;
  comparison.contents = record.contents;
  comparison.contents.resize(record.stamps.size());
  for (Index row = 0; row < std::min(std::ssize(earlier.statuses), std::ssize(record.stamps)); ++row) {
    if (earlier.statuses[row] == RowStatus::pending || earlier.contents[row] == 0) continue;
    std::uint64_t& now = comparison.contents[row];
    if (now == 0 && row < std::ssize(earlier.stamps) && earlier.stamps[row] == record.stamps[row])
      now = earlier.contents[row];
    if (now == 0) {
      comparison.unread.push_back(row);
    } else if (now == earlier.contents[row]) {
      ++comparison.kept;
    } else if (earlier.statuses[row] == RowStatus::good && !may_differ(row)) {
      append_row(changed, row);
      ++comparison.changed;
    }
  }
  return changed;
}

}  // namespace

std::optional<Comparison> compare_rows(const std::string& path, const Found& found, const StoredRun& now,
                                       const InputRecord& record) {
  if (!now.target.has_content()) return std::nullopt;
  Comparison comparison;
  EarlierRows earlier;
  if (!found.unfinished && found.unfinished_run == now.target.run) {
    // The run's name vouches for its settings, but it may have gone on with other inputs since.
    earlier.add_subfiles(now.target, now.target.rows);
    compare_each(
        earlier, record, [](Index) { return true; }, comparison);
    return comparison;
  }
  const std::optional<StoredRun>& before = found.unfinished_run.empty() ? found.published : found.unfinished;
  if (!before || !before->target.has_content()) return std::nullopt;
  const bool is_open = before->target.open_ended || now.target.open_ended;
  if (!is_open && file_entries(before->identity) == file_entries(now.identity)) return std::nullopt;

  const bool is_resized = is_open || before->frames != now.frames;
  comparison.obstacle = identity_changes(setting_entries(before->identity, is_resized),
                                         setting_entries(now.identity, is_resized));
  if (comparison.obstacle.empty())
    comparison.obstacle = layout_obstacle(*before, now, found.unfinished.has_value());
  if (!comparison.obstacle.empty()) return comparison;

  earlier.read_result(found.unfinished ? before->target.unfinished_path() : path, before->target.rows);
  const bool has_more = found.unfinished && earlier.add_subfiles(before->target, now.target.rows);
  const bool has_grown = is_open || now.frames > before->frames;
  const bool had_gaps = std::any_of(earlier.statuses.begin(), earlier.statuses.end(), [](RowStatus status) {
    return status != RowStatus::good && status != RowStatus::pending;
  });
  const Index short_row = before->frames % record.frames_per_row == 0 ? -1 : before->target.rows - 1;
  const std::vector<Range> changed = compare_each(
      earlier, record,
      [&](Index row) {
        return (has_grown && row == short_row) || (record.shares_chunks && (has_grown || had_gaps));
      },
      comparison);

  if (now.frames < before->frames || (has_more && before->target.open_ended)) {
    comparison.changes = fmt::format("the input has shrunk to {}", counted(now.frames, "frame"));
  } else if (!changed.empty()) {
    comparison.changes = fmt::format("the frames or monitors of {} {} have changed",
                                     comparison.changed == 1 ? "row" : "rows", rows_text(changed));
  } else if (!found.unfinished && comparison.kept == 0 && first_path(*before) != first_path(now)) {
    comparison.changes = "none of its rows has the same frames";
  }
  if (const std::string files = identity_changes(file_entries(before->identity), file_entries(now.identity));
      !comparison.changes.empty() && !files.empty())
    comparison.changes += "; " + files;
  comparison.may_be_whole =
      !found.unfinished && !is_resized && found.counts.pending == 0 && before->beside == now.beside;
  return comparison;
}

bool has_stale_rows(const Target& target, std::span<const std::uint64_t> contents, Index rows) {
  bool found = false;
  visit_labels(target, [&](Subfile&, std::span<const RowLabel> labels) {
    for (const RowLabel& label : labels) found |= label.row < rows && is_stale(label, contents);
  });
  return found;
}

void drop_stale_rows(const Target& target, std::span<const std::uint64_t> contents) {
  visit_labels(target, [&](Subfile& subfile, std::span<const RowLabel> labels) {
    std::vector<Index> slots;
    for (Index slot = 0; slot < std::ssize(labels); ++slot) {
      if (is_stale(labels[slot], contents)) slots.push_back(slot);
    }
    subfile.clear_flags(slots);
    // No loss of power may bring these rows back under the new record.
    if (!slots.empty()) subfile.sync();
  });
}

void copy_rows(const std::string& result, const Target& target, std::span<const std::uint64_t> contents,
               const Heartbeat& heartbeat) {
  std::vector<Range> wanted;
  const std::vector<RowStatus> statuses = read_statuses(h5::open_file(result));
  for (Index row = 0; row < std::min(std::ssize(statuses), std::ssize(contents)); ++row) {
    if (statuses[row] == RowStatus::good && contents[row] != 0) append_row(wanted, row);
  }
  if (wanted.empty()) return;
  RowWriter writer(target, 0, 1);
  const auto holds = [&](const RowLabel& label) { return still_holds(label, contents); };
  visit_sound_rows(result, wanted, [&](std::span<const RowLabel> labels, ByteView rows) {
    for (auto from = labels.begin(); (from = std::find_if(from, labels.end(), holds)) != labels.end();) {
      const auto to = std::find_if_not(from, labels.end(), holds);
      writer.write({from, to}, rows.subspan((from - labels.begin()) * target.row_bytes));
      from = to;
    }
    heartbeat();
  });
  writer.close();
}

void store_stamps(const std::string& path, std::span<const std::uint64_t> contents,
                  std::span<const std::uint64_t> stamps, HashPaths paths) {
  const auto is_stored = [](hid_t file, const char* name, std::span<const std::uint64_t> values) {
    const std::vector<std::uint64_t> stored = read_hashes(file, name, std::ssize(values));
    return std::equal(stored.begin(), stored.end(), values.begin());
  };
  if (is_stored(h5::open_file(path), paths.stamp, stamps)) return;
  File file(path, File::Mode::update);
  const FileStatus status = file.status();
  const h5::Handle result = h5::open_file(path);
  // Another job may have replaced the result meanwhile.
  if (!status.same_file(file_status(path).value_or(FileStatus{})) ||
      !is_stored(result, paths.content, contents))
    return;
  const h5::Handle dataset = h5::open(result, paths.stamp);
  if (H5Dget_storage_size(dataset) != stamps.size_bytes() || H5Dget_offset(dataset) == HADDR_UNDEF)
    throw Failed("{} was repacked", path);
  file.write(h5::offset_of(dataset), std::as_bytes(stamps));
  // The result's time tells when its numbers were made, and make and its like go by it.
  constexpr Index second = 1'000'000'000;
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {status.modified_ns / second, status.modified_ns % second}}};
  futimens(file.descriptor(), times.data());
  file.close();
}

}  // namespace ringfold::results
