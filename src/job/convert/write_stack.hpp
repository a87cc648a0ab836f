// Writes a stack with every rank compressing. A Zarr chunk goes straight to its file. An HDF5 chunk goes to
// the root, compressed, since its place in the file depends on the sizes of those before it.
#pragma once

#include <functional>
#include <optional>

#include "job/convert/stack_file.hpp"
#include "job/integrate/farm.hpp"

namespace ringfold::convert {

/// Takes a chunk's number, in C order over the grid, and its pixels at the full chunk shape.
using PutChunk = std::function<void(Index chunk, ByteView pixels)>;

struct ChunkSource {
  /// `work`, and `describe` and `prefetch` if they are needed. Items are frames.
  job::Farm farm;
  /// Puts every chunk of the task's frames.
  std::function<void(Range items, const PutChunk& put, const job::Pulse& pulse)> produce;
  /// On the root. Only a NeXus file has a place for it.
  std::optional<Image<std::uint8_t>> pixel_mask;
};

/// Collective. Writes `file` under the name `path`, and on the root returns the bytes of its chunks.
Index write_stack(mpi::Communicator& ranks, const StackFile& file, const std::string& path,
                  ChunkSource source, const job::Observer& observer);

/// One line on what was written.
std::string summary(const StackFile& file, Index stored_bytes, double seconds);

}  // namespace ringfold::convert
