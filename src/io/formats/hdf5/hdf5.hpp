#pragma once

#include "base/file.hpp"
#include "io/formats/format.hpp"

namespace ringfold::io {

/// HDF5 in all its dialects: NeXus, Dectris, Lima, BLISS and HyperSpy.
Format hdf5_format();

using OpenFile = std::function<std::shared_ptr<const File>(const std::string& path)>;

/// From Array::recipe() of a dataset. It reads its file through `open`, when it first needs to.
std::shared_ptr<Array> hdf5_array_from(ByteView recipe, OpenFile open);

}  // namespace ringfold::io
