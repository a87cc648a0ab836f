// Whether a job fits in memory.
#pragma once

#include <string>

#include "job/integrate/outline.hpp"

namespace ringfold::job {

/// The bytes that can still be had without swapping, within the limits of this process's control groups,
/// which is how SLURM and containers ration memory. `root` stands for "/" in tests.
Index available_memory(const std::string& root = "");

/// The most that this process has had in memory so far, shared pages included.
Index peak_memory();

/// An upper estimate of what one rank needs beside the matrix.
Index rank_bytes(const Outline& outline);

/// Collective. Throws Refused, with the option that would help, unless every node can hold its ranks.
/// Returns what is left for the matrix on this rank's node.
Index check_memory(const mpi::Communicator& ranks, const Outline& outline);

}  // namespace ringfold::job
