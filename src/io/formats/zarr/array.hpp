#pragma once

#include <memory>

#include "io/formats/zarr/metadata.hpp"
#include "io/formats/zarr/store.hpp"

namespace ringfold::io {

/// `prefix` leads from the store's root to the array: empty, or ending in "/".
std::shared_ptr<Array> zarr_array(std::shared_ptr<ZarrStore> store, std::string prefix,
                                  ZarrMetadata metadata);

}  // namespace ringfold::io
