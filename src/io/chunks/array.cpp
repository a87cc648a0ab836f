#include "io/chunks/array.hpp"

#include <algorithm>
#include <cerrno>

#include "base/limits.hpp"

namespace ringfold::io {

Fault fault_of(const Error& error) {
  if (const auto* io = dynamic_cast<const IoError*>(&error))
    return io->code() == ENOENT ? Fault::missing : Fault::unreadable;
  return dynamic_cast<const MissingData*>(&error) != nullptr ? Fault::missing : Fault::corrupt;
}

Index Layout::frames() const {
  Index count = 1;
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) count *= shape[axis];
  return count;
}

Index Layout::chunk_bytes() const { return product(chunk_shape) * size_of(type); }

Index Layout::frames_per_chunk() const {
  Index count = 1;
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) count *= chunk_shape[axis];
  return count;
}

void Layout::validate() const {
  const std::string name = address.text();
  if (shape.size() < 2)
    throw Refused("{} has {} axes, and a frame needs two; name an array of frames", name, shape.size());
  limits::check(std::ssize(shape), limits::axes, name + ": the axes");
  if (limits::product(std::span(shape).last(2), limits::frame_pixels, name + ": a frame's pixels") == 0)
    throw Refused("{}: its frames are {} and hold no pixels; check the file", name, frame_shape().text());
  limits::product(std::span(shape).first(shape.size() - 2), limits::frames, name + ": the frames");
  if (chunk_shape.size() != shape.size() || *std::min_element(chunk_shape.begin(), chunk_shape.end()) < 1)
    throw Refused("{}: its chunk shape does not fit its shape; the file is damaged", name);
  limits::product(chunk_shape, limits::chunk_bytes / size_of(type), name + ": a chunk's pixels");
  const auto grid = grid_of(*this);
  limits::product(std::span(grid).last(2), limits::chunks_per_frame, name + ": the chunks of one frame");
}

void Layout::check_stored_size(Index bytes) const {
  if (bytes < 0 || bytes > 4 * chunk_bytes() + (1 << 20))
    throw CorruptData("a chunk of {} bytes claims to be stored in {}", chunk_bytes(), bytes);
}

void Array::read(Index /*chunk*/, std::span<std::byte> /*pixels*/) {
  throw Failed("{} is not stored as it was when the run began", layout_.address.text());
}

Array::Stored Array::fetch(Index /*chunk*/, Buffer& /*buffer*/) {
  throw Failed("{} is not stored as it was when the run began", layout_.address.text());
}

StridedArray::StridedArray(Address address, const std::vector<Index>& shape, PixelType type, bool big_endian,
                           Index offset, Index stride)
    : Array({std::move(address), shape, one_frame_chunks(shape), type,
             big_endian && size_of(type) > 1 ? codec::Chain{{codec::Kind::byte_swap, size_of(type)}}
                                             : codec::Chain{}}),
      offset_(offset),
      stride_(stride) {
  constexpr Index largest_file = Index{1} << 61;
  const std::string what = layout().address.text() + ": the bytes";
  limits::check(offset, largest_file, what);
  limits::product(std::vector{layout().frames(), stride}, largest_file, what);
}

Chunk StridedArray::locate(Index chunk) {
  return {.offset = offset_ + chunk * stride_, .length = layout().chunk_bytes()};
}

std::vector<Index> one_frame_chunks(std::vector<Index> shape) {
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) shape[axis] = 1;
  return shape;
}

std::vector<Index> unravel(Index number, std::span<const Index> shape) {
  std::vector<Index> place(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    place[axis] = number % shape[axis];
    number /= shape[axis];
  }
  return place;
}

std::vector<Index> grid_of(const Layout& layout) {
  std::vector<Index> grid(layout.shape.size());
  std::transform(layout.shape.begin(), layout.shape.end(), layout.chunk_shape.begin(), grid.begin(),
                 ceil_div);
  return grid;
}

}  // namespace ringfold::io
