// The rows of the unfinished result, as raw bytes. Several ranks may fill different rows at once.
#pragma once

#include "base/file.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {

class UnfinishedResult {
 public:
  UnfinishedResult(const Target& target, File::Mode mode)
      : target_(target), file_(target.unfinished_path(), mode) {}

  /// Stores consecutive rows: those of the block from `first_index` on.
  void store(std::span<const Record> records, const RowBlock& block, Index first_index);

  /// As they are written, unchecked.
  std::vector<RowStatus> statuses(Range rows) const;
  /// The good rows whose checksums hold.
  std::vector<Range> sound_rows(std::span<const Range> among) const;

  /// Closes the file, with what was stored on the disk. Of a small result, the owner's host leaves the wait
  /// to the sync before the rename.
  void commit();

 private:
  const Target& target_;
  File file_;
  Index unsynced_bytes_ = 0;
};

}  // namespace ringfold::results
