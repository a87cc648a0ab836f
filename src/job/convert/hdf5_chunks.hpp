// Every rank writes its own chunks into one HDF5 file. A chunk's place depends on the sizes of those before
// it, so a rank tells the root the sizes, and holds the chunks until the root answers with their places. The
// root gives these out in the order of the rows, so the file has the same bytes on any number of ranks.
#pragma once

#include "io/h5/chunk_places.hpp"
#include "job/convert/held_chunks.hpp"
#include "job/convert/stack_file.hpp"
#include "job/team/team.hpp"

namespace ringfold::convert {

/// The root's index of the chunks.
class ChunkIndex {
 public:
  ChunkIndex(const StackFile& file, const std::string& path, const std::string& dataset);

  /// The chunk's offset. A chunk that is made again keeps its place.
  Index place(Index chunk, Index bytes);
  void close() { places_.close(); }
  Index stored_bytes() const { return stored_bytes_; }

 private:
  const StackFile& file_;
  std::vector<Index> grid_;
  h5::ChunkPlaces places_;
  std::vector<Range> placed_;
  Index stored_bytes_ = 0;
};

/// One rank's part, for one pass.
class Hdf5Chunks {
 public:
  /// Every rank makes one. Only the root has an `index`. A rank that must not write to the file sends its
  /// chunks `through_root`.
  Hdf5Chunks(job::Team& team, const std::string& path, ChunkIndex* index, bool through_root);

  void put(Index chunk, ByteView stored);
  /// For the root's collect().
  Bytes end_task();
  /// Writes the chunks whose places have come.
  void write_placed();
  /// Waits for the last places.
  void finish();

  /// On the root. `items` are the task's places in the order of the pass.
  void collect(Range items, ByteView result);
  /// On the root: the tasks that this rank was told to write.
  const std::vector<Range>& written_by(int rank) const { return written_by_[rank]; }

 private:
  struct Sizes {
    int rank = 0;
    Index ticket = 0;
    std::vector<Index> chunks{};
    std::vector<Index> sizes{};
    Bytes bytes{};  ///< Where they go through the root.

    void fields(auto& visit) { visit(rank, ticket, chunks, sizes, bytes); }
  };
  struct Places {
    Index ticket = -1;  ///< -1: there will be no more.
    std::vector<Index> offsets{};

    void fields(auto& visit) { visit(ticket, offsets); }
  };

  job::Team& team_;
  int channel_;
  ChunkIndex* index_;
  std::optional<HeldChunks> held_;
  Sizes task_;
  bool ended_ = false;

  // On the root.
  Index next_item_ = 0;
  std::map<Index, std::pair<Range, Sizes>> early_;  ///< Tasks that ended before an earlier one.
  std::vector<std::vector<Range>> written_by_;
};

}  // namespace ringfold::convert
