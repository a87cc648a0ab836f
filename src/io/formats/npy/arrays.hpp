// Reading an NPY array, alone or in an archive, where its frames are not plain ranges of a file.
#pragma once

#include <memory>

#include "compute/codec/inflater.hpp"
#include "io/chunks/array.hpp"
#include "io/formats/parts/element.hpp"
#include "io/formats/parts/zip.hpp"

namespace ringfold::io {

struct NpyPlace {
  Index offset = 0;  ///< In the file.
  ZipMember member;  ///< A plain NPY file counts as a stored member.

  bool deflated() const { return member.method == ZipMember::deflated; }
};

class MemberReader {
 public:
  MemberReader(std::shared_ptr<const InputFile> file, const NpyPlace& place);

  /// A deflated member is quick to read forwards only.
  void read(Index offset, std::span<std::byte> out);

  /// Reads the whole member of an archive. Throws CorruptData unless it has its checksum.
  void verify();

 private:
  std::shared_ptr<const InputFile> file_;
  NpyPlace place_;
  std::optional<codec::Inflater> inflater_;
};

struct NpyArray {
  Address address;
  NpyPlace place;
  Index header_bytes = 0;
  Element element;
  std::vector<Index> shape;
};

/// C order, in a deflated member.
std::shared_ptr<Array> deflated_array(const NpyArray& npy);

/// Fortran order spreads each frame over the whole file, so a chunk is as many frames as `memory_bytes`
/// allows.
std::shared_ptr<Array> fortran_array(const NpyArray& npy, Index memory_bytes);

}  // namespace ringfold::io
