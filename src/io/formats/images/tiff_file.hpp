// The door to libtiff.
#pragma once

#include <memory>

#include "base/buffer.hpp"
#include "io/chunks/input_file.hpp"
#include "io/formats/parts/element.hpp"

struct tiff;

namespace ringfold::io {

struct TiffPage {
  FrameShape shape;
  Element element;
  Index directory = 0;         ///< Its offset in the file.
  std::optional<Index> plain;  ///< Where the pixels start, if they lie uncompressed and in one piece.
  Index end = 0;               ///< Of its last stored byte.
};

/// How the scanners of Molecular Dynamics and their successors code the values in a .gel file.
struct GelScale {
  bool is_square_root = false;
  double factor = 1;
};

/// Stands on one page at a time, at first on the first. Throws Refused or CorruptData.
class TiffFile {
 public:
  explicit TiffFile(std::string path);

  Index size() const { return bytes_->size(); }
  /// Not so where the file ends inside the link to the next page.
  bool is_last_page() const;
  /// False where the next page's directory cannot be read.
  bool next_page();
  bool is_thumbnail() const;
  TiffPage page() const;
  std::string description() const;
  std::string compression() const;
  std::optional<GelScale> gel_scale() const;

  /// Moves to that page and decodes it.
  void read(const TiffPage& page, std::span<std::byte> pixels);

 private:
  /// A page is cut into tiles, or into strips: tiles as wide as the page.
  struct Tiling {
    FrameShape tile;
    Index bits = 0;
    Index row_bytes() const { return ceil_div(tile.columns * bits, 8); }
  };
  Tiling tiling(FrameShape shape) const;
  void find_bytes(TiffPage& page) const;
  /// Returns the decoded bytes.
  ByteView read_tile(std::uint32_t number, const Tiling& cut, const Element& element);

  std::string path_;
  std::shared_ptr<const InputFile> bytes_;
  std::unique_ptr<tiff, void (*)(tiff*)> file_;
  Buffer stored_;
  Buffer tile_;
};

}  // namespace ringfold::io
