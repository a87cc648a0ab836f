#pragma once

#include "cli/options/options.hpp"
#include "io/export/exports.hpp"

namespace ringfold::cli {

/// For the command, and for a manifest's "export".
Options export_options(exports::Request& request);

}  // namespace ringfold::cli
