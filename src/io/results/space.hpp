// Whether a result will fit, asked before the work.
#pragma once

#include "io/results/output.hpp"

namespace ringfold::results {

/// Throws Refused where the rows that are still to be stored exceed the free space, and gives a notice where
/// the merge may run short. `state` is what check_output() returned. Quotas cannot be seen from here.
void check_space(const std::string& path, const Description& description, WriteMode mode, OutputState state,
                 const Observer& observer);

}  // namespace ringfold::results
