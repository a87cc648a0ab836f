// One rank's rows on their way into subfiles.
#pragma once

#include <memory>

#include "io/results/target.hpp"

namespace ringfold::results {

struct RowLabel {
  Index row = 0;
  RowStatus status = RowStatus::good;
  std::uint64_t content = 0;  ///< The sum of a hash for each of its frames; see content_path.
};

/// What a row stores in one column.
inline ByteView entry_of(const Column& column, const RowLabel& label, ByteView row) {
  return column.is_content() ? std::as_bytes(std::span(&label.content, 1))
                             : row.subspan(column.row_offset, column.bytes());
}

/// Nothing is buffered: a row survives a kill as soon as write() returns. A rank without rows makes no file.
class RowWriter {
 public:
  /// `ranks` only sets the size of the subfiles.
  RowWriter(Target target, int rank, int ranks);
  RowWriter(RowWriter&&) noexcept;
  RowWriter& operator=(RowWriter&&) noexcept;
  ~RowWriter();

  /// One whole row of the layout for each label, in any order; a batch at a time is cheapest. A row may be
  /// given again, here or on another rank. One that is not good is stored as NaN, whatever it holds.
  void write(std::span<const RowLabel> labels, ByteView rows);

  /// Makes the rows so far visible to other hosts, and waits for the disk.
  void flush();
  /// Makes the rows visible to other hosts, without waiting for the disk. A later write() starts a new file.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::results
