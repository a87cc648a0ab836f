// Whether a job fits in memory.
#pragma once

#include "job/team/team.hpp"

namespace ringfold::job {

/// The bytes that can still be had without swapping, within the limits of this process's control groups,
/// which is how SLURM and containers ration memory. `root` stands for "/" in tests.
Index available_memory(const std::string& root = "");

/// The most that this process has had in memory so far, shared pages included.
Index peak_memory();

/// Collective. Throws Refused, ending in the `remedy`, unless every node can give each of its ranks so many
/// bytes. Returns what is left for the matrix on this rank's node.
Index check_memory(Team& team, Index rank_bytes, const std::string& remedy);

}  // namespace ringfold::job
