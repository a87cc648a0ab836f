// A dataset's exports. OUTPUT.exported lists their files, and says of which result they were made.
#pragma once

#include "cli/campaign/dataset.hpp"

namespace ringfold::campaign {

/// Refuses exports that no result could meet.
void check_exports(const Dataset& dataset);

/// Whether all their files are there, and come from the result as it is now.
bool is_exported(const Dataset& dataset);

/// Unless that is so already. It replaces only files that it has written itself.
void export_dataset(const Dataset& dataset, Notices& notices);

}  // namespace ringfold::campaign
