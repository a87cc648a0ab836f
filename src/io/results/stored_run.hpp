// /entry/ringfold: what a result, finished or not, says about the run that makes it.
#pragma once

#include "io/h5/handle.hpp"
#include "io/results/description.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

inline constexpr const char* status_path = "/entry/frames/status";
inline constexpr const char* checksum_path = "/entry/ringfold/checksum";
inline constexpr const char* stamp_path = "/entry/ringfold/stamp";

/// Of the contents and the stamps. Raise it when either is computed in another way.
inline constexpr Index content_version = 1;

struct StoredRun {
  Target target;  ///< Without folder and attempt. The mode is virtual_dataset or else subfiles.
  NamedTexts identity;
  Index arithmetic_version = 1;  ///< With which the run began. The first release did not record it.
  // Only where the target has contents.
  Index frames = 0;      ///< As in InputRecord.
  std::string rules{};   ///< Likewise.
  std::string beside{};  ///< A hash of the motors, counters and scan that are stored beside the rows.

  bool is_virtual() const { return target.mode == WriteMode::virtual_dataset; }
};

void write_stored_run(hid_t entry, const StoredRun& run, std::span<const std::uint64_t> stamps);
/// Fills in where the rows, statuses and checksums lie in a file that has been laid out.
void find_offsets(hid_t file, Target& target);

/// Empty where the file is not a result of ringfold, or is damaged. Throws Refused for a newer format.
std::optional<StoredRun> read_stored_run(const std::string& path);
/// Throws Refused for a file of a newer format.
void check_format_version(hid_t file);

std::vector<RowStatus> read_statuses(hid_t file);
/// The checksums, the contents or the stamps.
std::vector<std::uint64_t> read_hashes(hid_t file, const std::string& path, Index rows);

struct StatusCounts {
  Index good = 0;
  Index skipped = 0;
  Index pending = 0;
};
StatusCounts count_statuses(const std::string& result);

}  // namespace ringfold::results
