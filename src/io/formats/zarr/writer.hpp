// Writing Zarr folders. Every chunk is a file of its own, so any number of ranks can write at once.
#pragma once

#include "base/pixel_type.hpp"
#include "compute/codec/codec.hpp"
#include "io/formats/zarr/attributes.hpp"

namespace ringfold::io {

struct ZarrLayout {
  std::vector<Index> shape;
  std::vector<Index> chunk_shape;
  PixelType type = PixelType::f32;
  codec::Chain chain{};  ///< Of shuffle, blosc, zstd, gzip and lz4_sized.
  int version = 2;       ///< Version 2 opens in every zarr-python.
};

/// Makes the folder if need be.
void create_zarr_group(const std::string& path, int version, const Attributes& attributes = {});

class ZarrWriter {
 public:
  ZarrWriter(std::string path, ZarrLayout array) : path_(std::move(path)), array_(std::move(array)) {}

  /// The folder and the metadata. Once, before any rank writes a chunk.
  void create(const Attributes& attributes = {}) const;

  /// Chunks are numbered in C order over their grid. `values` are little-endian and in C order; zeros are
  /// added to make up a whole chunk. Returns the bytes stored.
  Index write_chunk(Index chunk, ByteView values);

 private:
  std::string path_;
  ZarrLayout array_;
  Bytes stored_;
};

}  // namespace ringfold::io
