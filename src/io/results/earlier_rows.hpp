// Which rows of earlier work still hold, when the inputs were moved, copied or touched, or have grown.
#pragma once

#include "io/results/existing.hpp"

namespace ringfold::results {

struct Comparison {
  /// Why no row can be kept, whatever the frames hold. Nothing below counts then.
  std::string obstacle;
  /// How the input has changed, other than by growing.
  std::string changes;
  /// For each row, the content of its frames as they are now; 0 where that is not known.
  std::vector<std::uint64_t> contents;
  std::vector<Index> unread;  ///< Earlier rows whose frames must be read before they can be kept.
  Index kept = 0;
  Index changed = 0;
  bool may_be_whole = false;  ///< The published result is right, if it is sound and all its rows are kept.
};

/// Empty where the identities alone decide: they are equal, or there are no contents to go by.
std::optional<Comparison> compare_rows(const std::string& path, const Found& found, const StoredRun& now,
                                       const InputRecord& record);

/// Whether a subfile of the run has one of the first `rows` rows with other content than this.
bool has_stale_rows(const Target& target, std::span<const std::uint64_t> contents, Index rows);
/// Clears the flags of all such rows.
void drop_stale_rows(const Target& target, std::span<const std::uint64_t> contents);

/// Copies the good rows that have these contents from a result, finished or not, to subfiles of the target.
/// `target.attempt` must be one that no writer has.
void copy_rows(const std::string& result, const Target& target, std::span<const std::uint64_t> contents,
               const Heartbeat& heartbeat);

struct HashPaths {
  const char* content;
  const char* stamp;
};

/// Stores new stamps in a finished result, if its rows have these contents. A stamp is true whichever job
/// wrote it, and one that is torn matches nothing, so this needs no lock and no sync.
void store_stamps(const std::string& path, std::span<const std::uint64_t> contents,
                  std::span<const std::uint64_t> stamps, HashPaths paths = {content_path, stamp_path});

}  // namespace ringfold::results
