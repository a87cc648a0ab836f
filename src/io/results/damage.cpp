#include "io/results/damage.hpp"

#include <algorithm>
#include <array>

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
  std::vector<std::uint64_t> checksums(target.rows);
  if (target.mode != WriteMode::virtual_dataset) {
    h5::read_box(h5::open(file, checksum_path), std::array<Index, 1>{}, std::array{target.rows},
                 PixelType::u64, std::as_writable_bytes(std::span(checksums)));
    return checksums;
  }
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
      for (Index row = 0; row < rows.size(); ++row) {
        std::copy_n(values_.begin() + row * column.bytes(), column.bytes(),
                    block_.begin() + row * target_.row_bytes + column.row_offset);
      }
    }
    return block_;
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

}  // namespace

std::string find_damage(const std::string& path, std::span<const Index> rows) {
  const std::optional<StoredRun> run = read_stored_run(path);
  if (!run) return "its layout is damaged";
  const Target& target = run->target;
  const h5::Handle file = h5::open_file(path);
  const std::vector<RowStatus> statuses = read_statuses(file);
  const std::vector<std::uint64_t> checksums = stored_checksums(file, target, statuses);
  const bool is_unfinished = unfinished_run(folder_of(path)) == target.run;

  RowReader reader(file, target);
  const Index block_rows = std::max<Index>(1, (Index{1} << 20) / target.row_bytes);
  std::vector<Range> damaged;
  Index count = 0;
  for (const Range range : rows.empty() ? std::vector<Range>{{0, target.rows}} : ranges_of(rows)) {
    for (Index first = range.begin; first < range.end; first += block_rows) {
      const Index end = std::min(range.end, first + block_rows);
      const ByteView block = reader.read({first, end});
      auto is_sound = [&](Index row) {
        if (statuses[row] == RowStatus::pending) return is_unfinished;
        if (block.empty()) return false;
        const ByteView bytes = block.subspan((row - first) * target.row_bytes, target.row_bytes);
        return checksums.empty() || row_checksum(target, {row, statuses[row]}, bytes) == checksums[row];
      };
      for (Index row = first; row < end; ++row) {
        if (is_sound(row)) continue;
        append_row(damaged, row);
        ++count;
      }
    }
  }
  if (count == 0) return {};
  return fmt::format("{} of its rows {} damaged or lost ({})", count, count == 1 ? "is" : "are",
                     rows_text(damaged));
}

}  // namespace ringfold::results
