#include "io/results/damage.hpp"

#include <algorithm>
#include <cstring>

#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/folder.hpp"
#include "io/results/row_set.hpp"
#include "io/results/stored_run.hpp"
#include "io/results/subfile.hpp"
#include "io/results/virtual_result.hpp"

namespace ringfold::results {
namespace {

/// One for each row, or none where the file has lost its link to them.
std::vector<std::uint64_t> stored_checksums(hid_t file, Target target, std::span<const RowStatus> statuses) {
  if (target.mode != WriteMode::virtual_dataset) return read_hashes(file, checksum_path, target.rows);
  std::vector<std::uint64_t> checksums(target.rows);
  target.folder = folder_of_subfiles(file, target);
  if (target.folder.empty()) return {};
  if (!file_exists(target.folder)) return checksums;
  for (const bool skipped : {false, true}) {
    for (const std::string& name : list_subfiles(target, skipped)) {
      const std::optional<Subfile> subfile = Subfile::open(target, name);
      for (const Record& record : subfile ? subfile->records() : std::vector<Record>{}) {
        if (record.flag == Record::success && record.label().status == statuses[record.row])
          checksums[record.row] = record.checksum;
      }
    }
  }
  return checksums;
}

/// Reads consecutive rows through the library, which undoes any repacking, into the layout of a row.
class RowReader {
 public:
  RowReader(hid_t file, const Target& target) : target_(target) {
    for (const Column& column : target.columns) datasets_.push_back(h5::open(file, column.path));
  }

  /// Empty where the library cannot read them.
  ByteView read(Range rows) {
    block_.resize(rows.size() * target_.row_bytes);
    for (std::size_t index = 0; index < datasets_.size(); ++index) {
      const Column& column = target_.columns[index];
      const h5::Selection box = h5::rows_of(column.shape_with(target_.rows), rows);
      values_.resize(rows.size() * column.bytes());
      try {
        h5::read_box(datasets_[index], box.start, box.count, column.type, values_);
      } catch (const Failed&) {
        return {};
      }
      for (Index row = 0; row < rows.size() && !column.is_content(); ++row) {
        std::copy_n(values_.begin() + row * column.bytes(), column.bytes(),
                    block_.begin() + row * target_.row_bytes + column.row_offset);
      }
    }
    return block_;
  }

  /// Of a row that was just read. The contents are the last column, so they are still there.
  std::uint64_t content(Index index) const {
    std::uint64_t value = 0;
    if (target_.has_content()) std::memcpy(&value, &values_[index * sizeof value], sizeof value);
    return value;
  }

 private:
  const Target& target_;
  std::vector<h5::Handle> datasets_;
  Bytes values_;
  Bytes block_;
};

std::vector<Range> ranges_of(std::span<const Index> rows) {
  std::vector<Index> sorted(rows.begin(), rows.end());
  std::sort(sorted.begin(), sorted.end());
  std::vector<Range> ranges;
  for (const Index row : sorted) append_row(ranges, row);
  return ranges;
}

using RowVisit = std::function<void(std::span<const RowLabel>, ByteView rows)>;

void visit_rows(hid_t file, const Target& target, std::span<const RowStatus> statuses,
                std::span<const Range> rows, const RowVisit& visit) {
  const std::vector<std::uint64_t> checksums = stored_checksums(file, target, statuses);
  RowReader reader(file, target);
  const Index width = target.row_bytes;
  const Index block_rows = std::max<Index>(1, (Index{1} << 20) / width);
  std::vector<RowLabel> sound;
  for (const Range range : rows) {
    for (Index first = range.begin; first < range.end; first += block_rows) {
      const Index end = std::min(range.end, first + block_rows);
      const ByteView block = reader.read({first, end});
      const auto hand_over = [&] {
        if (!sound.empty()) visit(sound, block.subspan((sound[0].row - first) * width, sound.size() * width));
        sound.clear();
      };
      for (Index row = first; row < end && !block.empty(); ++row) {
        const RowLabel label{row, statuses[row], reader.content(row - first)};
        const ByteView bytes = block.subspan((row - first) * width, width);
        if (label.status != RowStatus::pending &&
            (checksums.empty() || row_checksum(target, label, bytes) == checksums[row])) {
          sound.push_back(label);
        } else {
          hand_over();
        }
      }
      hand_over();
    }
  }
}

}  // namespace

std::string find_damage(const std::string& path, std::span<const Index> rows) {
  const std::optional<StoredRun> run = read_stored_run(path);
  if (!run) return "its layout is damaged";
  const Target& target = run->target;
  const h5::Handle file = h5::open_file(path);
  const std::vector<RowStatus> statuses = read_statuses(file);
  const std::vector<Range> asked = rows.empty() ? std::vector<Range>{{0, target.rows}} : ranges_of(rows);
  RowSet sound(target.rows);
  visit_rows(file, target, statuses, asked, [&](std::span<const RowLabel> labels, ByteView) {
    for (const RowLabel& label : labels) sound.add(label.row);
  });

  const bool is_unfinished = unfinished_run(folder_of(path)) == target.run;
  std::vector<Range> damaged;
  Index count = 0;
  for (const Range range : asked) {
    for (Index row = range.begin; row < range.end; ++row) {
      if (sound.has(row) || (is_unfinished && statuses[row] == RowStatus::pending)) continue;
      append_row(damaged, row);
      ++count;
    }
  }
  if (count == 0) return {};
  return fmt::format("{} of its rows {} damaged or lost ({})", count, count == 1 ? "is" : "are",
                     rows_text(damaged));
}

void visit_sound_rows(const std::string& path, std::span<const Range> rows, const RowVisit& visit) {
  const std::optional<StoredRun> run = read_stored_run(path);
  if (!run) return;
  const h5::Handle file = h5::open_file(path);
  visit_rows(file, run->target, read_statuses(file), rows, visit);
}

}  // namespace ringfold::results
