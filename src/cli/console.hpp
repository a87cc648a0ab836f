// Notices and progress as text.
#pragma once

#include <iosfwd>
#include <string>

#include "ringfold/types.hpp"

namespace ringfold::cli {

/// On standard error, in one write, so that a launcher does not split the line. For the root.
void print_line(const std::string& text);
void print_notice(const std::string& text);
void print_notices(const Notices& notices);

/// Draws a bar with the rate and the time left on a terminal, and a plain line now and then in a log.
Observer console_observer(std::ostream& out, bool terminal);
/// The same on standard error.
Observer console_observer();

}  // namespace ringfold::cli
