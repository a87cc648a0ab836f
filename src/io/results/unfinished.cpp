#include "io/results/unfinished.hpp"

#include <algorithm>

#include "io/results/lock.hpp"
#include "io/results/row_set.hpp"

namespace ringfold::results {

void UnfinishedResult::store(std::span<const Record> records, const RowBlock& block, Index first_index) {
  const Index first_row = records.front().row;
  const Index count = std::ssize(records);
  for (std::size_t index = 0; index < target_.columns.size(); ++index) {
    const Column& column = target_.columns[index];
    file_.write(column.file_offset + first_row * column.bytes(),
                block.bytes(index, {first_index, first_index + count}));
  }
  std::vector<std::uint64_t> checksums;
  std::vector<RowStatus> statuses;
  for (const Record& record : records) {
    checksums.push_back(record.checksum);
    statuses.push_back(record.label().status);
  }
  file_.write(target_.checksum_offset + first_row * 8, std::as_bytes(std::span(checksums)));
  file_.write(target_.status_offset + first_row, std::as_bytes(std::span(statuses)));

  // Let the disk work while the next rows are copied.
  unsynced_bytes_ += count * target_.row_bytes;
  if (unsynced_bytes_ >= Index{1} << 20) {
    file_.start_sync(0, 0);
    unsynced_bytes_ = 0;
  }
}

std::vector<RowStatus> UnfinishedResult::statuses(Range rows) const {
  std::vector<RowStatus> values(rows.size());
  file_.read(target_.status_offset + rows.begin, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<Range> UnfinishedResult::sound_rows(std::span<const Range> among) const {
  std::vector<Index> offsets;
  offsets.reserve(target_.columns.size());
  for (const Column& column : target_.columns) offsets.push_back(column.file_offset);
  RowBlock block(target_, target_.rows);
  std::vector<std::uint64_t> checksums;
  std::vector<Range> sound;
  for (const Range range : among) {
    const std::vector<RowStatus> status = statuses(range);
    auto is_good = [&](Index row) { return status[row - range.begin] == RowStatus::good; };
    for (Index first = range.begin; first < range.end;) {
      if (!is_good(first)) {
        ++first;
        continue;
      }
      const Range rows{first, std::min(range.end, first + block.capacity())};
      block.read(file_, offsets, rows);
      checksums.resize(rows.size());
      file_.read(target_.checksum_offset + first * 8, std::as_writable_bytes(std::span(checksums)));
      for (Index row = first; row < rows.end; ++row) {
        if (is_good(row) && block.checksum({row, RowStatus::good}, row - first) == checksums[row - first]) {
          append_row(sound, row);
        }
      }
      first = rows.end;
    }
  }
  return sound;
}

void UnfinishedResult::commit() {
  if (target_.is_small() && target_.owner_host == host_name()) {
    file_.start_sync(0, 0);
  } else {
    file_.sync();
  }
  file_.close();
}

}  // namespace ringfold::results
