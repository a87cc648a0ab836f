// What .zarray (Zarr 2) and zarr.json (Zarr 3) say about an array.
#pragma once

#include "io/chunks/array.hpp"

namespace ringfold::io {

/// Chunks that share a file, with an index of their places.
struct ZarrShards {
  std::vector<Index> chunks;  ///< In one shard, along each axis.
  codec::Chain index_chain;
  bool index_at_end = true;
};

struct ZarrMetadata {
  int version = 2;
  Layout layout;           ///< With shards, the chunks are the inner ones.
  std::uint64_t fill = 0;  ///< The little-endian bytes of an absent chunk's pixels.
  std::string key_prefix;
  char key_separator = '.';
  std::optional<ZarrShards> shards;

  /// The name of the chunk or shard at this place in their grid.
  std::string key(std::span<const Index> place) const;
};

/// Takes either version. Throws Refused.
ZarrMetadata parse_zarr_metadata(std::string_view json, const Address& address);

/// The shape; nothing for a group.
std::optional<std::vector<Index>> zarr_shape(std::string_view json, const Address& address);

}  // namespace ringfold::io
