// From the options of `integrate`, and the config and PONI files that they name, to a typed job.
#pragma once

#include "cli/options/options.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::cli {

/// To parse with and to show; they set nothing that lasts. `with_output` is false for `bench`.
Options integrate_options(bool with_output = true);

/// Flags override the config. Throws Refused.
job::Integration make_integration(const Arguments& arguments, Notices& notices);

}  // namespace ringfold::cli
