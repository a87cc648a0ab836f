#pragma once

#include <string>
#include <vector>

namespace ringfold::io {

/// Which of a container's arrays holds the frames, when the user has named none: the only candidate, or the
/// only one called "data". Otherwise throws Refused, with the list.
std::string choose_array(const std::string& path, const std::vector<std::string>& candidates);

/// The first few names, for a message.
std::string list_arrays(const std::vector<std::string>& names);

}  // namespace ringfold::io
