// Rows written straight into the unfinished result, by all ranks together and in rounds.
#pragma once

#include "io/results/row_writer.hpp"

namespace ringfold::results {

/// A collective call that fails on a rank still plays its whole part before it throws, so agree on the error
/// afterwards. The destructor makes no collective call: without close(), the handles are abandoned.
class CollectiveWriter {
 public:
  virtual ~CollectiveWriter() = default;

  /// Like RowWriter::write(), but keeps the rows until the next round.
  virtual void write(std::span<const RowLabel> labels, ByteView rows) = 0;
  /// Collective, with or without rows. Rows that have been through a round survive a kill.
  virtual void write_round() = 0;
  /// Collective. Writes a last round and closes the file.
  virtual void close() = 0;
  /// After close(), reads this rank's rows back, since MPI-IO can lose a write error, and returns them for
  /// Output::finish().
  virtual std::vector<Range> verify() const = 0;
};

}  // namespace ringfold::results
