// What the program says on standard error: once for a job, not once for each rank.
#pragma once

#include <string_view>

#include "base/types.hpp"

namespace ringfold::cli {

/// False on every rank of a launched job but the first.
bool speaks();

/// Each of these ends the line itself, and prints nothing where speaks() is false.
void print_line(std::string_view text);
void print_notice(std::string_view text);
void print_notices(const Notices& notices);

/// Prints on any rank: mpi::run_program chooses the one that calls it.
void print_error(std::string_view text);

}  // namespace ringfold::cli
