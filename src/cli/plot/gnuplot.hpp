#pragma once

#include "base/types.hpp"

namespace ringfold::plot {

/// The name under which a script reads its attachment.
inline constexpr std::string_view attachment_path = "/dev/fd/3";

/// Runs a script, without a shell or the user's start-up file, and returns its standard output.
std::string run_gnuplot(const std::string& script, ByteView attachment);

/// A gnuplot string in which nothing is expanded.
std::string gnuplot_string(std::string_view text);

}  // namespace ringfold::plot
