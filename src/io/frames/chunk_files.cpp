#include "io/frames/chunk_files.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "base/limits.hpp"

namespace ringfold::io {
namespace {

/// A chunk's key is numbers, perhaps after a "c", with dots or slashes between them.
void add_chunk_files(const std::string& folder, Index depth, ChunkFiles& chunks) {
  for (const std::string& name : list_directory(folder)) {
    if (name.find_first_not_of("c.0123456789") != std::string::npos) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto status = file_status(path);
    if (!status) continue;
    if (status->is_directory) {
      if (depth < limits::axes) add_chunk_files(path, depth + 1, chunks);
      continue;
    }
    ++chunks.count;
    chunks.newest_ns = std::max(chunks.newest_ns, status->modified_ns);
    const std::string entry = fmt::format("{}|{}|{}", path, status->size, status->modified_ns);
    chunks.hash = checksum(std::as_bytes(std::span(entry)), chunks.hash);
  }
}

}  // namespace

void ChunkFiles::add(std::span<const SourceFile> files) {
  for (const SourceFile& file : files) {
    if (!file.path.ends_with("/zarr.json") && !file.path.ends_with("/.zarray")) continue;
    ++arrays;
    add_chunk_files(directory_of(file.path), 0, *this);
  }
}

}  // namespace ringfold::io
