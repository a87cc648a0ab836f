// Room in an HDF5 file for chunks that others write, with plain writes and at any time.
//
// The library has no call for that. So it is told to write each chunk from a marked buffer, through a file
// driver that notes the place and leaves the bytes out.
#pragma once

#include "base/file.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::h5 {

/// The same calls in the same order give the same file. Failures of the file system are IoErrors.
class ChunkPlaces {
 public:
  /// Of a chunked dataset that has no chunks yet.
  ChunkPlaces(std::string path, std::string dataset);
  ChunkPlaces(ChunkPlaces&&) = delete;

  /// Enters a chunk of so many stored bytes into the dataset's index, and returns its offset in the file.
  Index reserve(std::span<const hsize_t> corner, Index bytes);
  /// Writes the index out.
  void close();

  /// What the driver works on.
  struct Storage {
    File file;
    Index reserved = -1;           ///< The offset of the last chunk.
    std::exception_ptr failure{};  ///< The first. The library is not told, since it could not close the file.
  };

 private:
  void open();
  void flush();
  void check_storage() const;

  std::string name_;
  Storage storage_;
  Handle file_;
  Handle dataset_;
  Index chunks_ = 0;
};

}  // namespace ringfold::h5
