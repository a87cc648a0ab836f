// The state of the chunks in Zarr folders. They are files of their own, too many to list among a stack's.
#pragma once

#include "io/frames/stack.hpp"

namespace ringfold::io {

struct ChunkFiles {
  Index arrays = 0;
  Index count = 0;
  Index newest_ns = 0;
  std::uint64_t hash = 0;  ///< Of their names, sizes and times.

  /// Looks at every chunk of the Zarr arrays whose metadata are among `files`.
  void add(std::span<const SourceFile> files);
};

}  // namespace ringfold::io
