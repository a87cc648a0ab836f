// A stored array of frames: a regular grid of chunks, each of which can be found. Every format gives these.
#pragma once

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "base/frame.hpp"
#include "base/pixel_type.hpp"
#include "compute/codec/codec.hpp"

namespace ringfold::io {

/// A frame's bytes do not exist: a file is absent, or a chunk was never written.
class MissingData : public CorruptData {
 public:
  using CorruptData::CorruptData;
};

Fault fault_of(const Error& error);

/// INPUT[::dataset].
struct Address {
  std::string path;
  std::string dataset{};  ///< An HDF5 path, a Zarr array or an NPZ member. May be empty.

  std::string text() const { return dataset.empty() ? path : path + "::" + dataset; }
  bool operator==(const Address&) const = default;
  void fields(auto& visit) { visit(path, dataset); }
};

struct Layout {
  Address address;                 ///< Opening it again, as a worker may, gives this array alone.
  std::vector<Index> shape;        ///< Any scan axes, then rows and columns.
  std::vector<Index> chunk_shape;  ///< Of the same rank. Edge chunks are stored at full size.
  PixelType type = PixelType::u32;
  codec::Chain chain{};  ///< Big-endian data have a byte_swap step, Fortran-order chunks a transpose.

  FrameShape frame_shape() const { return {shape[shape.size() - 2], shape.back()}; }
  Index frames() const;
  Index chunk_bytes() const;
  Index frame_bytes() const { return frame_shape().pixels() * size_of(type); }
  Index frames_per_chunk() const;
  /// Each chunk is some frames, end to end.
  bool has_whole_frames() const {
    return chunk_shape.back() == shape.back() && chunk_shape[shape.size() - 2] == shape[shape.size() - 2];
  }
  /// Refuses a layout that is inconsistent or beyond base/limits.hpp.
  void validate() const;
  /// Throws CorruptData if no codec would store a chunk in that many bytes.
  void check_stored_size(Index bytes) const;
  void fields(auto& visit) { visit(address, shape, chunk_shape, type, chain); }
};

/// Where one chunk's pixels come from.
struct Chunk {
  enum class Kind : std::uint8_t {
    bytes,    ///< `length` bytes at `offset` in `file`, to be decoded by the layout's chain.
    fill,     ///< Absent by design, as in Zarr: every pixel is `fill`.
    missing,  ///< Lost. Its frames fail with `cause`.
    decoded,  ///< The worker opens the array itself and calls Array::read().
    fetched,  ///< Likewise with Array::fetch(), and then the chain.
  };
  /// As a length: up to the end of the file, which rank 0 then need not look at.
  static constexpr Index whole_file = -1;

  Kind kind = Kind::bytes;
  std::string file{};  ///< Empty: the layout's own path.
  Index offset = 0;
  Index length = 0;
  std::uint32_t skipped = 0;    ///< Bit i: step i of the chain was not applied.
  bool fill_if_absent = false;  ///< For `bytes`: if `file` does not exist, the chunk is `fill`.
  std::uint64_t fill = 0;       ///< The pixel's little-endian bytes.
  std::string cause{};

  void fields(auto& visit) { visit(kind, file, offset, length, skipped, fill_if_absent, fill, cause); }
};

/// Chunks are numbered in C order over the grid. Thousands of arrays may be alive on rank 0, so one holds no
/// open file until it is first used, and none after rest().
class Array {
 public:
  explicit Array(Layout layout) : layout_(std::move(layout)) { layout_.validate(); }
  virtual ~Array() = default;
  const Layout& layout() const { return layout_; }

  /// Called as tasks are handed out. An Error spoils this chunk's frames only.
  virtual Chunk locate(Index chunk) = 0;

  /// For Chunk::Kind::decoded: the chunk's little-endian pixels in C order, at the full chunk shape. What
  /// lies beyond the array's edge may be left as it is.
  virtual void read(Index chunk, std::span<std::byte> pixels);

  struct Stored {
    ByteView bytes;
    std::uint32_t skipped = 0;
  };
  /// For Chunk::Kind::fetched: the chunk as it is stored, in `buffer`.
  virtual Stored fetch(Index chunk, Buffer& buffer);

  /// What another rank needs to make this array, and so to locate its chunks. Empty where it cannot.
  virtual ByteView recipe() { return {}; }

  /// Closes files and drops caches. The array may be used again.
  virtual void rest() {}

  /// Its file is known to be damaged, so that looking for lost chunks before the run is worth the time.
  virtual bool is_damaged() const { return false; }

  /// For `inspect`: the codec's name, where the chain does not tell it.
  virtual std::string codec_name() const { return codec::name_of(layout_.chain); }

 private:
  Layout layout_;
};

/// Uncompressed frames at a fixed distance from each other in one file.
class StridedArray final : public Array {
 public:
  /// `stride` is in bytes from one frame's first pixel to the next's.
  StridedArray(Address address, const std::vector<Index>& shape, PixelType type, bool big_endian,
               Index offset, Index stride);
  Chunk locate(Index chunk) override;

 private:
  Index offset_;
  Index stride_;
};

/// {1, ..., 1, rows, columns}.
std::vector<Index> one_frame_chunks(std::vector<Index> shape);

/// The place of element `number`, counted in C order, in an array of `shape`.
std::vector<Index> unravel(Index number, std::span<const Index> shape);

/// The number of chunks along each axis.
std::vector<Index> grid_of(const Layout& layout);

}  // namespace ringfold::io
