// The energy and the detector's position for each frame.
#pragma once

#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// Fills in the detectors' placements, and what `inputs` keeps of the motion. Throws Refused.
void read_motion(const Motion& motion, Inputs& inputs, Notices& notices);

std::uint64_t hash_of(std::span<const geometry::Placement> placements, std::uint64_t seed = 0);

/// For a motor whose name or unit says that it changes the geometry, if the job takes no heed of that.
/// `of_rows` adds the values that were copied.
void warn_of_unheeded_motors(const Motion& motion, const Inputs& inputs,
                             std::span<const results::Series> of_rows, Notices& notices);

}  // namespace ringfold::job
