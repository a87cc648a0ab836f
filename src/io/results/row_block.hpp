// Rows as files hold them: each column apart, and each row vouched for by a checksum.
#pragma once

#include <bit>

#include "base/file.hpp"
#include "io/results/row_writer.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

static_assert(std::endian::native == std::endian::little, "rows go to little-endian files as they are");

/// Covers the row's number and status as well, so that a row cannot pass for another.
std::uint64_t row_checksum(const Target& target, RowLabel label, ByteView row);

/// A few consecutive rows read from a file: as many as stay in the cache between the check and the copy.
class RowBlock {
 public:
  /// Will be asked for no more than `most_rows`.
  RowBlock(const Target& target, Index most_rows);

  Index capacity() const { return capacity_; }
  /// `offsets` has the place in the file of each column's first row.
  void read(const File& file, std::span<const Index> offsets, Range rows);

  /// `index` and `indices` count from the first row that was read.
  std::uint64_t checksum(RowLabel label, Index index) const;
  ByteView bytes(std::size_t column, Range indices) const;

 private:
  Index capacity_;
  std::vector<Index> widths_;
  std::vector<Bytes> columns_;
};

}  // namespace ringfold::results
