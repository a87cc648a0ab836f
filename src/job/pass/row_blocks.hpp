// A row of several frames is cut into blocks, which any ranks may make. Their sums are added in pairs, then
// in pairs of pairs, and so on. That order is fixed, so the bits do not depend on who made what, or when.
#pragma once

#include <limits>
#include <map>

#include "compute/kernel/engine.hpp"
#include "io/results/row_writer.hpp"

namespace ringfold::job {

/// How each detector's selected frames make up rows and blocks.
struct RowBlocks {
  Index frames = std::numeric_limits<Index>::max();
  Index frames_per_row = 1;
  Index block_frames = kernel::batch_frames;

  Index blocks_per_row() const { return ceil_div(frames_per_row, block_frames); }
  /// The last row may be short.
  Range places_of(Index row) const {
    return {row * frames_per_row, std::min((row + 1) * frames_per_row, frames)};
  }
  Index blocks_in(Index row) const { return ceil_div(places_of(row).size(), block_frames); }

  void fields(auto& visit) { visit(frames, frames_per_row, block_frames); }
};

/// Undivided, and added element by element.
using Sums = std::vector<double>;

/// The sum of some neighbouring blocks of one row.
struct BlockSum {
  results::RowLabel label;  ///< With the status of the first bad frame.
  Sums sums{};
  Index blocks = 1;     ///< In the row, for each detector.
  Index detectors = 1;  ///< Each has a power of two of places for its blocks.
  Index first = 0;      ///< Among those places; a multiple of `count`.
  Index count = 1;      ///< A power of two.

  void fields(auto& visit) {
    visit(label.row, label.status, label.content, sums, blocks, detectors, first, count);
  }
};

/// One block, with no frames yet.
BlockSum empty_block(const RowBlocks& cut, Index row, Index block, Index detector, Index detectors);

/// Sums that wait for their neighbours. A run of n blocks leaves at most 2 log n of them.
class BlockAdder {
 public:
  /// Takes each block once, in any order. Returns the row's sum when it is whole.
  std::optional<BlockSum> add(BlockSum sum);
  /// Gives up those that wait, for another adder.
  std::vector<BlockSum> take_rest();

 private:
  std::map<std::pair<Index, Index>, BlockSum> waiting_;  ///< By row and first place.
};

}  // namespace ringfold::job
