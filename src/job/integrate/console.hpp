// Notices and progress as text.
#pragma once

#include <iosfwd>
#include <string>

#include "job/integrate/observer.hpp"

namespace ringfold::job {

/// Whether a person is watching standard error. Under mpirun, whose ranks write to pipes, it is mpirun's
/// standard error that counts.
bool stderr_is_terminal();

/// Draws a bar with the rate and the time left on a terminal, and a plain line now and then in a log.
/// `unit` is what the items are: "frames".
Observer console_observer(std::ostream& out, bool terminal, const std::string& unit);

/// "0.42 s", "3 min 07 s", "2 h 05 min".
std::string duration_text(double seconds);

/// "512 B", "1.4 MB", in powers of 1000.
std::string size_text(Index bytes);

}  // namespace ringfold::job
