// The text in braces that starts each block of an EDF file, and some files of GE detectors.
#pragma once

#include <optional>
#include <string>

#include "io/chunks/input_file.hpp"
#include "io/formats/parts/header_keys.hpp"

namespace ringfold::io {

/// The header that starts at `offset`, to the line end after its closing brace. Empty where only padding
/// is left, and absent where the file ends inside it.
std::optional<std::string> read_edf_header(const InputFile& file, Index offset);

HeaderKeys edf_keys(std::string_view header, const std::string& path);

}  // namespace ringfold::io
