#include "io/formats/npy/arrays.hpp"

#include <algorithm>
#include <cstring>

#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {
namespace {

class MemberArray : public FileArray {
 public:
  MemberArray(const NpyArray& npy, std::vector<Index> chunk_shape)
      : FileArray({npy.address, npy.shape, std::move(chunk_shape), npy.element.type}), npy_(npy) {}

  void rest() override {
    reader_.reset();
    FileArray::rest();
  }
  std::string codec_name() const override { return deflated() ? "deflate, one stream" : "none"; }

 protected:
  bool deflated() const { return npy_.place.deflated(); }

  /// Whole elements, made little-endian. `offset` counts bytes from the first one.
  void read_elements(Index offset, std::span<std::byte> out) {
    if (!reader_) reader_.emplace(file(), npy_.place);
    const codec::Chain chain = npy_.element.chain();
    const auto stored = chain.empty() ? out : unswapped_.take(std::ssize(out));
    reader_->read(npy_.header_bytes + offset, stored);
    if (!chain.empty()) codec::decode(chain, 0, stored, out);
  }

 private:
  NpyArray npy_;
  std::optional<MemberReader> reader_;
  Buffer unswapped_;
};

class DeflatedArray final : public MemberArray {
 public:
  explicit DeflatedArray(const NpyArray& npy) : MemberArray(npy, one_frame_chunks(npy.shape)) {}
  void read(Index chunk, std::span<std::byte> pixels) override {
    read_elements(chunk * layout().chunk_bytes(), pixels);
  }
};

/// Takes whole scan axes from the first, then part of one: such a box is one run of each pixel's values.
std::vector<Index> fortran_chunks(const NpyArray& npy, Index memory_bytes) {
  std::vector<Index> chunk = one_frame_chunks(npy.shape);
  const Layout one_frame{npy.address, npy.shape, chunk, npy.element.type};
  one_frame.validate();
  constexpr Index most_bytes = Index{1} << 30;
  Index frames = std::min(memory_bytes / 3, most_bytes) / one_frame.chunk_bytes();
  for (std::size_t axis = 0; axis + 2 < chunk.size(); ++axis) {
    chunk[axis] = std::max<Index>(1, std::min(frames, npy.shape[axis]));
    if (chunk[axis] < npy.shape[axis]) break;
    frames /= chunk[axis];
  }
  return chunk;
}

/// The file holds [column][row][frame].
class FortranArray final : public MemberArray {
 public:
  FortranArray(const NpyArray& npy, Index memory_bytes)
      : MemberArray(npy, fortran_chunks(npy, memory_bytes)) {}
  std::string codec_name() const override { return MemberArray::codec_name() + ", Fortran order"; }

  void read(Index chunk, std::span<std::byte> pixels) override {
    const Run run = run_of(chunk);
    const FrameShape shape = layout().frame_shape();
    const Index column_bytes = shape.rows * std::ssize(run.places) * size_of(layout().type);
    const Index band = std::clamp<Index>(band_bytes / column_bytes, 1, cache_line / size_of(layout().type));
    for (Index column = 0; column < shape.columns; column += band) {
      const Range columns{column, std::min(column + band, shape.columns)};
      // Columns a power of two apart would compete for the same few lines of the cache.
      const Index pitch = (ceil_div(column_bytes, cache_line) | 1) * cache_line;
      const auto values = band_.take(columns.size() * pitch);
      for (Index i = 0; i < columns.size(); ++i) {
        read_runs({(column + i) * shape.rows, (column + i + 1) * shape.rows}, run,
                  values.subspan(i * pitch, column_bytes));
      }
      with_pixel_type(layout().type, [&](auto zero) {
        scatter<sizeof zero>(values.data(), pitch, columns, run, pixels.data());
      });
    }
  }

 private:
  static constexpr Index band_bytes = Index{16} << 20;
  static constexpr Index cache_line = 64;

  /// A chunk's share of each pixel's values.
  struct Run {
    Index first = 0;
    std::vector<Index> places;  ///< Which frame of the chunk each value belongs to.
  };

  Run run_of(Index chunk) const {
    const std::vector<Index> corner = unravel(chunk, grid_of(layout()));
    Run run{0, {0}};
    for (auto axis = std::ssize(corner) - 3, step = Index{1}; axis >= 0; --axis) {
      const Index extent = layout().shape[axis];
      const Index start = corner[axis] * layout().chunk_shape[axis];
      run.first = run.first * extent + start;
      std::vector<Index> places;
      for (const Index outer : run.places) {
        for (Index i = 0; i < std::min(layout().chunk_shape[axis], extent - start); ++i) {
          places.push_back(outer + i * step);
        }
      }
      run.places = std::move(places);
      step *= layout().chunk_shape[axis];
    }
    return run;
  }

  /// Reads through the values between the runs, unless a call for each run is cheaper.
  void read_runs(Range pixels, const Run& run, std::span<std::byte> values) {
    constexpr Index short_skip = 8192;
    constexpr Index piece_bytes = Index{1} << 18;
    const Index element = size_of(layout().type);
    const Index stride = layout().frames() * element;
    const Index run_bytes = std::ssize(run.places) * element;
    if (run_bytes == stride) return read_elements(pixels.begin * stride, values);
    const Index at_once = stride - run_bytes > short_skip ? 1 : std::max<Index>(1, piece_bytes / stride);
    for (Index done = 0; done < pixels.size(); done += at_once) {
      const Index count = std::min(at_once, pixels.size() - done);
      const auto piece = piece_.take((count - 1) * stride + run_bytes);
      read_elements((pixels.begin + done) * stride + run.first * element, piece);
      for (Index i = 0; i < count; ++i) {
        std::memcpy(&values[(done + i) * run_bytes], &piece[i * stride], run_bytes);
      }
    }
  }

  template <Index element>
  void scatter(const std::byte* values, Index pitch, Range columns, const Run& run, std::byte* pixels) const {
    const FrameShape shape = layout().frame_shape();
    const Index length = std::ssize(run.places);
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index i = 0; i < length; ++i) {
        const std::byte* from = values + (row * length + i) * element;
        std::byte* to =
            pixels + ((run.places[i] * shape.rows + row) * shape.columns + columns.begin) * element;
        for (Index column = 0; column < columns.size(); ++column) {
          std::memcpy(to + column * element, from + column * pitch, element);
        }
      }
    }
  }

  Buffer band_;
  Buffer piece_;
};

}  // namespace

std::shared_ptr<Array> deflated_array(const NpyArray& npy) { return std::make_shared<DeflatedArray>(npy); }

std::shared_ptr<Array> fortran_array(const NpyArray& npy, Index memory_bytes) {
  return std::make_shared<FortranArray>(npy, memory_bytes);
}

MemberReader::MemberReader(std::shared_ptr<const InputFile> file, const NpyPlace& place)
    : file_(std::move(file)), place_(place) {
  if (place.deflated())
    inflater_.emplace(std::make_unique<FileStream>(file_, place.offset, place.member.stored_bytes));
}

void MemberReader::read(Index offset, std::span<std::byte> out) {
  if (!inflater_) return file_->read(place_.offset + offset, out);
  inflater_->read(offset, out);
}

void MemberReader::verify() {
  Buffer buffer;
  std::uint32_t crc = 0;
  constexpr Index piece_bytes = 1 << 20;
  for (Index done = 0; done < place_.member.bytes; done += piece_bytes) {
    const auto piece = buffer.take(std::min(piece_bytes, place_.member.bytes - done));
    read(done, piece);
    if (!inflater_) crc = zip_checksum(piece, crc);
  }
  if ((inflater_ ? inflater_->crc32() : crc) != place_.member.crc32) {
    throw CorruptData(
        "the array's checksum in the archive is wrong, and the damage may be in any of its frames");
  }
}

}  // namespace ringfold::io
