// The values of a motor or a counter in one file of any kind.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// An HDF5 dataset, a NumPy array, a key in an image's headers or a column of a text table. `frames` is as
/// for Format::values. Throws Refused.
StoredValues read_stored_values(const Address& address, const std::optional<std::string>& frames,
                                Notices& notices);

}  // namespace ringfold::io
