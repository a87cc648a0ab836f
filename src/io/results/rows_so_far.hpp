// The rows that an unfinished run has made, for those who look at it while its job goes on. Only reads, and
// takes no lock.
#pragma once

#include <memory>

#include "io/results/stored_run.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {

/// The rows are those of one moment. They stay readable while the job merges them and ends.
class RowsSoFar {
 public:
  /// Null where the file at the output's path is what a reader should see: the run is finished, or its job
  /// has died without replacing an older result.
  static std::unique_ptr<RowsSoFar> find(const std::string& output);

  /// The unfinished result, which has all that describes the rows. It is handed over once.
  h5::Handle take_description() { return std::move(description_); }
  const StoredRun& run() const { return run_; }
  /// Up to the last row that has been made.
  const std::vector<RowStatus>& statuses() const { return statuses_; }

  /// As values of `type`. Pending rows are NaN. Throws Refused where a row is not what it was.
  void read(const Column& column, Range rows, PixelType type, std::span<std::byte> into);

 private:
  /// A file that holds rows, each column in one piece.
  struct Store {
    std::string path;
    std::vector<Index> offsets;
  };
  struct Place {
    Index store = -1;
    Index slot = 0;
    std::uint64_t checksum = 0;
    RowStatus status = RowStatus::pending;
  };

  RowsSoFar(std::string output, StoredRun run, h5::Handle description);
  void find_places();
  void add_subfile(const std::string& name);
  void add_result(const std::string& path);
  /// Reads the first of the rows into the block, as many as lie together, and returns how many are sound.
  Index read_block(Range rows, RowBlock& block) const;

  std::string output_;
  StoredRun run_;
  h5::Handle description_;
  std::vector<Store> stores_;
  std::vector<Place> places_;
  std::vector<RowStatus> statuses_;
  std::vector<std::uint64_t> checksums_;
};

}  // namespace ringfold::results
