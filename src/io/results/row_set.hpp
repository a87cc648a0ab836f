#pragma once

#include "base/types.hpp"

namespace ringfold::results {

/// Some of a result's rows, at one bit each.
class RowSet {
 public:
  explicit RowSet(Index rows = 0) : present_(rows) {}

  bool has(Index row) const { return present_[row]; }
  Index count() const { return count_; }
  /// Returns false where the row was already there.
  bool add(Index row);
  void add(std::span<const Range> ranges);
  std::vector<Range> missing() const;

 private:
  std::vector<bool> present_;
  Index count_ = 0;
};

/// Extends the last range where the row follows it.
void append_row(std::vector<Range>& ranges, Index row);

/// "3, 16-31, 40-47 and 12 more", with both ends included.
std::string rows_text(std::span<const Range> ranges);

}  // namespace ringfold::results
