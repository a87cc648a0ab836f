#pragma once

#include <string_view>

namespace ringfold {

std::string_view version();

}  // namespace ringfold
