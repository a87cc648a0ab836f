// The names in OUTPUT.parts. Nothing is ever removed from it that does not bear one of these names.
//
//   lock                              held by the job, and holds its progress
//   RUN.partial                       the result, laid out in full before any row is made
//   RUN-ATTEMPT-RANK-N.h5             a subfile of good rows
//   RUN-ATTEMPT-RANK-N-skipped.h5     a subfile of rows whose frames were bad
//   RUN*.tmp                          a file on its way to one of these names, or to the output's
#pragma once

#include <set>

#include "io/results/target.hpp"

namespace ringfold::results {

inline std::string folder_of(const std::string& output) { return output + ".parts"; }
inline std::string lock_path(const std::string& folder) { return folder + "/lock"; }

/// Sixteen hexadecimal digits, as RUN is.
std::string hex_text(std::uint64_t value);

std::string subfile_name(const Target& target, int rank, Index number, bool skipped);

/// The RUN of the unfinished result in the folder; empty where there is none, or no folder.
std::string unfinished_run(const std::string& folder);

std::vector<std::string> list_subfiles(const Target& target, bool skipped);
std::set<std::string> runs_with_subfiles(const std::string& folder);

/// Removes every run's files, but for the subfiles of `kept_run`.
void clear_folder(const std::string& folder, const std::string& kept_run);

}  // namespace ringfold::results
