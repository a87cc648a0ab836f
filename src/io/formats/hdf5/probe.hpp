// A read-only HDF5 file driver that tells where a chunk lies.
//
// The library's own calls for that take time quadratic in the number of chunks, and give wrong places for
// some files. So we ask it to read a chunk into a marked buffer, and note what it asks of the driver. The
// driver takes no locks, and opens a truncated file, so that what is left of it can be read.
#pragma once

#include "base/file.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::io::hdf5 {

/// Where the superblock starts, after any user block; nothing if the file is not HDF5.
std::optional<Index> find_superblock(const File& file);

struct FileState {
  Index size = 0;
  Index declared_size = 0;
  bool has_writer = false;  ///< One that is alive, or died without closing it. Older files do not tell.

  bool is_truncated() const { return size < declared_size && !has_writer; }
  /// "has 5 of its 9 bytes; copy it again"
  std::string truncation() const;
  void fields(auto& visit) { visit(size, declared_size, has_writer); }
};

/// Throws Refused.
h5::Handle open_probed(const std::string& path);

/// While one lives, open_probed() reads this file through its descriptor, which spares the file system an
/// open. Hold h5::lock() meanwhile.
class LentFile {
 public:
  explicit LentFile(std::shared_ptr<const File> file);
  LentFile(LentFile&&) = delete;
  ~LentFile();
};

/// Of the file that holds `object`, which open_probed() opened.
FileState state_of(hid_t object);

struct StoredChunk {
  Index offset = 0;
  Index length = 0;
  std::uint32_t filter_mask = 0;
};

/// Nothing if the chunk at `corner` was never written. Throws CorruptData.
std::optional<StoredChunk> probe_chunk(hid_t dataset, std::span<const hsize_t> corner);

/// The library's direct chunk read. `bytes` has the length that probe_chunk() gave.
void read_chunk(hid_t dataset, std::span<const hsize_t> corner, std::span<std::byte> bytes);

}  // namespace ringfold::io::hdf5
