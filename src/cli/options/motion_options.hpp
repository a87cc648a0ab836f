// The options for an energy or a detector that changes from frame to frame.
#pragma once

#include "cli/options/options.hpp"
#include "ringfold/job.hpp"

namespace ringfold::cli {

Options motion_options(Motion& motion);

/// Lays the flags over what a config says. Throws Refused.
void override_motion(const Motion& flags, bool has_poni_flag, Motion& motion);

}  // namespace ringfold::cli
