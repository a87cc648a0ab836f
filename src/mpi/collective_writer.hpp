// Rows written straight into the unfinished result through parallel HDF5, in rounds.
#pragma once

#include <mpi.h>

#include <memory>
#include <span>
#include <vector>

#include "io/results/row_writer.hpp"

namespace ringfold::results {

/// The calls marked collective are made by all ranks together. One that fails on a rank still plays its whole
/// part before it throws, so agree on the error afterwards.
class CollectiveWriter {
 public:
  /// Collective. The `hints` must make MPI-IO give every rank the same errors, or HDF5 can hang on one.
  CollectiveWriter(Target target, MPI_Comm communicator, MPI_Info hints, int rank, int ranks);
  /// Makes no collective call: without close(), the handles are abandoned.
  ~CollectiveWriter();

  /// Like RowWriter::write(), but keeps the rows until the next round.
  void write(std::span<const RowLabel> labels, ByteView rows);
  Index buffered_bytes() const;

  /// Collective, with or without rows. Rows that have been through a round survive a kill.
  void write_round();
  /// Collective. Writes a last round and closes the file.
  void close();

  /// After close(), reads this rank's rows back, since MPI-IO can lose a write error, and returns them for
  /// Output::finish().
  std::vector<Range> verify() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::results
