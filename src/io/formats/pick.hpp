#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Opens an input, and keeps the frames that its address picks: FILE::/data[3], FILE::[2:5], or one point of
/// a scan as FILE::[1,4]. Without such brackets, an array whose last two axes do not look like rows and
/// columns is refused.
Contents open_picked(const Format& format, const Address& address, const ReadOptions& options,
                     Notices& notices);

}  // namespace ringfold::io
