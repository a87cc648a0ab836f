// Turns sums into result rows, at once or, where a row has several frames, when all have been added.
#pragma once

#include <utility>

#include "base/row_layout.hpp"
#include "compute/kernel/bin_sums.hpp"
#include "compute/kernel/engine.hpp"

namespace ringfold::kernel {

class Rows {
 public:
  Rows(std::span<const matrix::OutputRule> outputs, bool summed);

  void begin(std::span<std::byte> rows);

  /// Some bins of one frame. Throws CorruptData where a result
  /// is beyond the range of float32.
  void add(const FrameUse& use, Index output, Range bins, const BinRun& sums);

  bool is_open(Index row) const { return row >= 0 && row < std::ssize(states_); }

  /// Every frame is reported once, whether or not its sums were added.
  void frame_done(const FrameUse& use, bool good);

  std::vector<double> take_sums(Index row) { return std::exchange(totals_.at(row), {}); }
  void put_sums(Index row, std::vector<double> sums);

  void finish();

 private:
  enum class State { untouched, good, failed };

  /// Offsets in the row; -1 for what is not stored.
  struct Output {
    matrix::OutputRule rule;
    Index first_bin = 0;  ///< Among the bins of all outputs.
    Index intensity = -1;
    Index errors = -1;
    Index signal = -1;
    Index normalization = -1;
    Index variance = -1;
    Index squares = -1;
    Index count = -1;
  };

  /// Returns whether every value that it stored in float32 is finite.
  bool write(Index row, const Output& output, Range bins, const BinRun& sums, double monitor);
  BinSums* totals_of(Index row);
  void write_totals(Index row);
  void write_nan(Index row);

  RowLayout layout_;
  std::vector<Output> outputs_;
  Index bins_ = 0;
  bool summed_;
  std::span<std::byte> rows_;
  std::vector<State> states_;
  std::vector<std::vector<double>> totals_;  ///< Of each row, when summed: a BinSums for each bin.
};

}  // namespace ringfold::kernel
