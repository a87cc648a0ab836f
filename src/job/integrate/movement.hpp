// What a changing energy or geometry means for a job's setup and for its result. For the root.
#pragma once

#include "io/results/description.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// Gives the setup the geometry of the first frame, and returns how the others differ. Throws Refused.
matrix::Movement plan_movement(const Input& input, const Inputs& inputs, Setup& setup);

/// Checks the frames that lie furthest out, and adds the motors to the result. Throws Refused.
void describe_movement(const Inputs& inputs, const config::ResolvedSetup& resolved,
                       results::Description& description, Notices& notices);

/// An estimate of what a rank needs for a matrix of its own, or for the sums of groups of pixels.
Index movement_bytes(const config::ResolvedSetup& resolved);

}  // namespace ringfold::job
