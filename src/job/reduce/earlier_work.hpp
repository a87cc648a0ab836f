// What `reduce --resume` can keep of earlier work, also when the inputs were moved, copied or touched.
#pragma once

#include "job/reduce/result_file.hpp"

namespace ringfold::reduce {

/// The inputs and options, as they are now.
struct Present {
  NamedTexts identity;
  /// For each row, the hash of its frame's stored bytes. Empty unless the frames had to be read.
  std::vector<std::uint64_t> contents;
};

/// Whether only the frames' contents can tell if this finished or partial file still holds.
bool needs_contents(const std::string& path, const NamedTexts& identity);

/// Throws, saying what differs, unless the finished file is what the job would make. Returns its skipped
/// frames.
Index check_finished(const std::string& path, const Present& now, const job::ScanOfRows& scan,
                     const Observer& observer);

/// Nothing where the file is damaged. Throws Refused where it was made from other frames or options.
std::optional<Partial> keep_partial(const std::string& path, const Present& now);

}  // namespace ringfold::reduce
