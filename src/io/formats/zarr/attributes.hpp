#pragma once

#include <utility>
#include <variant>

#include "base/types.hpp"

namespace ringfold::io {

using Attribute =
    std::variant<std::string, double, Index, bool, std::vector<std::string>, std::vector<double>>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

}  // namespace ringfold::io
