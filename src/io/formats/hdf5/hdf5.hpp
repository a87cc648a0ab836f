#pragma once

#include "base/file.hpp"
#include "io/formats/format.hpp"

namespace ringfold::io {

/// HDF5 in all its dialects: NeXus, Dectris, Lima, BLISS and HyperSpy.
Format hdf5_format();

using OpenFile = std::function<std::shared_ptr<const File>(const std::string& path)>;

/// From Array::recipe() of a dataset. It reads its file through `open`, when it first needs to.
std::shared_ptr<Array> hdf5_array_from(ByteView recipe, OpenFile open);

/// A numeric dataset, flattened. If `frames` says where the file's frames are, a relative path is also
/// looked for beside them, in their entry and in its `measurement`. Throws Refused.
Series read_hdf5_values(const Address& address, const std::optional<std::string>& frames);

}  // namespace ringfold::io
