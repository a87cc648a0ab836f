// HDF5's filter pipelines as codec chains, and back.
#pragma once

#include "compute/codec/codec.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::io {

struct Pipeline {
  codec::Chain chain;                ///< Step i is filter i, if `foreign` is empty.
  std::vector<std::string> foreign;  ///< The filters that we do not decode ourselves.
  std::vector<std::string> absent;   ///< The filters that the library cannot decode, even with its plug-ins.
};

/// `creation` is a dataset's creation property list.
Pipeline pipeline_of(hid_t creation, Index element_bytes, bool ask_library = false);

/// Declares the filters of a dataset whose chunks are then written directly, as codec::encode() gives them.
/// The chunk shape must be set already.
void set_filters(hid_t creation, const codec::Chain& chain);

}  // namespace ringfold::io
