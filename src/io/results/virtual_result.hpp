// A result whose rows stay in the subfiles.
#pragma once

#include <string>
#include <vector>

#include "io/h5/handle.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

/// Writes to `path` a copy of the unfinished result with the flagged rows of the subfiles mapped in; the
/// first subfile that has a row gives it. The copy reads them once it lies beside the target's folder.
void write_virtual_result(const Target& target, const std::vector<std::string>& subfiles,
                          const std::string& path);

/// The folder that a virtual result reads, whatever the result is called now. Empty where it reads none.
std::string folder_of_subfiles(hid_t file, const Target& target);

}  // namespace ringfold::results
