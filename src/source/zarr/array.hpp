#pragma once

#include <memory>
#include <string>

#include "source/zarr/metadata.hpp"
#include "source/zarr/store.hpp"

namespace ringfold::source {

/// `prefix` leads from the store's root to the array: empty, or ending in "/".
std::shared_ptr<stack::Array> zarr_array(std::shared_ptr<ZarrStore> store, std::string prefix,
                                         ZarrMetadata metadata);

}  // namespace ringfold::source
