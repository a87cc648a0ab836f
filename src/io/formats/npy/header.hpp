// The header of an NPY file: a mark, a version, a length and a Python dictionary.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

inline constexpr std::string_view npy_mark = "\x93NUMPY";
/// Enough for npy_header_bytes().
inline constexpr Index npy_prefix_bytes = 12;

struct NpyHeader {
  std::string descr;  ///< Empty for a structured type.
  bool fortran_order = false;
  std::vector<Index> shape;
};

/// From the start of the file to the data. `name` is for messages. Throws Refused or CorruptData.
Index npy_header_bytes(ByteView prefix, const std::string& name);

/// Takes npy_header_bytes() bytes.
NpyHeader parse_npy_header(ByteView header, const std::string& name);

}  // namespace ringfold::io
