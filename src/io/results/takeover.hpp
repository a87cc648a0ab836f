// A job that dies on another host leaves a note that looks alive. Only watching it tells the two apart.
#pragma once

#include "base/types.hpp"

namespace ringfold::results {

/// Removes the output's lock if its job proves dead, and throws Refused if it proves alive. Call this before
/// the checks of an output, which go by the age of a note alone. Unless it `waits`, as --resume does, it
/// takes at most a few seconds, and so leaves the fresh note of another SLURM job alone.
void clear_dead_lock(const std::string& output, bool waits, const Observer& observer);
void clear_dead_lock_in(const std::string& folder, const std::string& output, bool waits,
                        const Observer& observer);

/// The same for many results, watched together. The locks of live jobs stay, and cause no error.
void clear_dead_locks(std::span<const std::string> outputs, const Observer& observer);

}  // namespace ringfold::results
