// The state of the chunks in Zarr folders. They are files of their own, too many to list among a stack's.
#pragma once

#include <optional>
#include <span>

#include "io/frames/stack.hpp"

namespace ringfold::io {

struct ChunkFiles {
  Index count = 0;
  Index newest_ns = 0;
  std::uint64_t hash = 0;  ///< Of their names, sizes and times.

  bool operator==(const ChunkFiles&) const = default;
};

/// Looks at every chunk of the Zarr arrays whose metadata are among `files`. Nothing where there is no such array.
std::optional<ChunkFiles> survey_chunk_files(std::span<const SourceFile> files);

}  // namespace ringfold::io
