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
  /// The next piece of the values, from this byte on: of any size but 0, little-endian and in C order.
  std::function<Bytes(Index offset)> read;
};

void write_npz(const std::string& path, std::span<const NpzArray> arrays);

}  // namespace ringfold::io
