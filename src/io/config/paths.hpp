// Finding the files that a PONI file or a config names.
#pragma once

#include "base/types.hpp"

namespace ringfold::config {

/// "FILE" of "FILE::/dataset".
std::string file_part(const std::string& spec);

/// With its file made absolute. "::/dataset" stays as it is.
std::string absolute_spec(const std::string& spec);

/// Where "FILE[::/dataset]", or a fabio: or silx: address of one, is today. A relative path starts at the
/// file `named_in`. One that leads nowhere is looked for beside that file, with a notice. Throws Refused,
/// with a message that starts with `what`.
std::string locate(const std::string& spec, const std::string& named_in, const std::string& what,
                   Notices& notices);

}  // namespace ringfold::config
