// Which files of a folder are its frames.
#pragma once

#include <string>
#include <vector>

#include "io/chunks/contents.hpp"

namespace ringfold::io {

/// The path without a final ".gz" or ".bz2".
std::string unpacked_name(const std::string& path);

/// The folder's files of one format, in natural order. Throws Refused where there are none, or several
/// formats.
std::vector<std::string> files_in(const std::string& folder, const ReadOptions& options);

}  // namespace ringfold::io
