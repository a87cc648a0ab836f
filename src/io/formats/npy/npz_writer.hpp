// Writing NumPy's .npz: a ZIP archive of uncompressed .npy files, of any size.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::io {

/// "<u2".
std::string numpy_type(PixelType type);

struct NpzArray {
  std::string name;
  PixelType type;
  std::vector<Index> shape;
  /// Some entries along the first axis, from `first` on: at least one, little-endian and in C order.
  std::function<Bytes(Index first)> read;
};

void write_npz(const std::string& path, std::span<const NpzArray> arrays);

}  // namespace ringfold::io
