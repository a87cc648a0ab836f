// The scan and the motors of several inputs that are joined.
#pragma once

#include "io/frames/runs.hpp"

namespace ringfold::io {

/// Several scans of one shape become one with a further axis. A motor is kept if every input has it, and it
/// moves within one or between them. `joined` comes as the first input's.
void join_scans(const std::vector<Opened>& opened, Metadata& joined, Notices& notices);

}  // namespace ringfold::io
