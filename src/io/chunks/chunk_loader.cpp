#include "io/chunks/chunk_loader.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "io/chunks/catalogue.hpp"
#include "io/chunks/pixels.hpp"

namespace ringfold::io {
namespace {

Range overlap(Index begin, Index size, Index other_begin, Index other_size) {
  return {std::max(begin, other_begin), std::min(begin + size, other_begin + other_size)};
}

/// Copies what chunk `number` holds of each of the group's frames to its place.
void scatter(const Task& task, const Group& group, const Part& part, Index number, ByteView chunk,
             std::span<std::byte> frames) {
  const Layout& layout = task.layouts[part.layout];
  const Window window = part.window.value_or(Window{task.shape});
  const FrameShape tile{layout.chunk_shape[layout.shape.size() - 2], layout.chunk_shape.back()};
  const Index tiles_across = ceil_div(layout.frame_shape().columns, tile.columns);
  const Index top = number / tiles_across % ceil_div(layout.frame_shape().rows, tile.rows) * tile.rows;
  const Index left = number % tiles_across * tile.columns;
  const Range rows = overlap(top, tile.rows, window.from_row, window.size.rows);
  const Range columns = overlap(left, tile.columns, window.from_column, window.size.columns);
  const Index from_width = size_of(layout.type);
  const Index to_width = size_of(group.type);
  for (Index frame = 0; frame < group.frames; ++frame) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index from =
          part.places[frame] * tile.pixels() + (row - top) * tile.columns + columns.begin - left;
      const Index to = frame * task.shape.pixels() +
                       (row - window.from_row + window.to_row) * task.shape.columns + columns.begin -
                       window.from_column + window.to_column;
      if (layout.type == group.type) {  // Rows of small tiles are too short for a call that does more.
        std::memcpy(&frames[to * to_width], &chunk[from * from_width], columns.size() * to_width);
      } else {
        convert_pixels(&chunk[from * from_width], layout.type, &frames[to * to_width], group.type,
                       columns.size());
      }
    }
  }
}

}  // namespace

ChunkLoader::ChunkLoader(Route route, Reader::Opener opener)
    : route_(route),
      opener_(std::move(opener)),
      files_(open_file_allowance()),
      opened_(std::min<Index>(open_file_allowance(), 8)) {}

std::shared_ptr<const InputFile> ChunkLoader::file(const std::string& path) {
  return files_.get(path, [&] { return std::make_shared<const InputFile>(path); });
}

const Contents& ChunkLoader::contents(const Address& address) {
  return opened_.get(address, [&] { return opener_(address); });
}

Array& ChunkLoader::array(const Task& task, const Part& part) {
  if (!task.arrays.empty()) return *task.arrays[part.layout];
  const Layout& wanted = task.layouts[part.layout];
  Array* found = nullptr;
  for (const Segment& segment : contents(wanted.address).segments) {
    for (const Piece& piece : segment.pieces) {
      if (piece.array->layout().address == wanted.address) found = piece.array.get();
    }
  }
  // A file that is being written may have gained frames, which moves no chunk.
  if (found == nullptr || found->layout().type != wanted.type ||
      found->layout().chunk_shape != wanted.chunk_shape ||
      !std::equal(wanted.shape.begin() + 1, wanted.shape.end(), found->layout().shape.begin() + 1)) {
    throw Failed("{} is not stored as it was when the run began", wanted.address.text());
  }
  return *found;
}

ChunkLoader::Extent ChunkLoader::extent_of(const Layout& layout, const Chunk& chunk) {
  Extent extent{nullptr, chunk.offset, chunk.length};
  try {
    extent.file = file(chunk.file.empty() ? layout.address.path : chunk.file);
  } catch (const IoError& error) {
    if (chunk.fill_if_absent && error.code() == ENOENT) return {};
    throw;
  }
  if (chunk.length == Chunk::whole_file) extent.length = extent.file->size() - chunk.offset;
  layout.check_stored_size(extent.length);
  if (extent.offset < 0 || extent.offset > INT64_MAX / 2)
    throw CorruptData("a chunk claims offset {}", extent.offset);
  return extent;
}

void ChunkLoader::add_to_hash(const Layout& layout, std::uint32_t skipped, ByteView stored) {
  if (!hash) return;
  checksum_.restart();
  checksum_.add(stored);
  hash = mix_hash(add_decoding(*hash, layout, skipped), checksum_.value());
}

void ChunkLoader::decode_stored(const Layout& layout, std::uint32_t skipped, ByteView stored,
                                std::span<std::byte> pixels) {
  add_to_hash(layout, skipped, stored);
  if (!pixels.empty()) codec::decode(layout.chain, skipped, stored, pixels);
}

void ChunkLoader::fill(const Layout& layout, const Chunk& chunk, std::span<std::byte> pixels) {
  if (hash) hash = mix_hash(*hash, static_cast<std::uint64_t>(layout.type), chunk.fill);
  if (!pixels.empty()) fill_pixels(chunk.fill, layout.type, pixels);
}

void ChunkLoader::decode_bytes(const Layout& layout, const Chunk& chunk, std::span<std::byte> pixels) {
  const Extent extent = extent_of(layout, chunk);
  if (!extent.file) return fill(layout, chunk, pixels);
  if (route_ == Route::mmap) {
    MappedStream stream;
    stream.open(extent.file, extent.offset, extent.length);
    try {
      decode_stored(layout, chunk.skipped, stream.window(0, extent.length), pixels);
    } catch (const CorruptData&) {
      stream.verify();  // If the file shrank, that is the cause.
      throw;
    }
    return stream.verify();
  }
  if (applied_steps(layout.chain, chunk.skipped).first == 0 && extent.length == std::ssize(pixels)) {
    extent.file->read(extent.offset, pixels);
    return add_to_hash(layout, chunk.skipped, pixels);
  }
  const auto stored = stored_.take(extent.length);
  extent.file->read(extent.offset, stored);
  decode_stored(layout, chunk.skipped, stored, pixels);
}

void ChunkLoader::decode(const Task& task, const Part& part, std::size_t chunk_in_part,
                         std::span<std::byte> pixels) {
  const Layout& layout = task.layouts[part.layout];
  const auto& [number, chunk] = part.chunks[chunk_in_part];
  switch (chunk.kind) {
    case Chunk::Kind::bytes:
      return decode_bytes(layout, chunk, pixels);
    case Chunk::Kind::fill:
      return fill(layout, chunk, pixels);
    case Chunk::Kind::missing:
      throw MissingData(chunk.cause);
    case Chunk::Kind::decoded:
      return array(task, part).read(number, pixels);
    case Chunk::Kind::fetched:
      const Array::Stored stored = array(task, part).fetch(number, stored_);
      return decode_stored(layout, stored.skipped, stored.bytes, pixels);
  }
}

void ChunkLoader::assemble(const Task& task, const Group& group, std::span<std::byte> frames) {
  if (group.parts.front().window) fill_pixels(group.gap_value, group.type, frames);
  for (const Part& part : group.parts) {
    const auto tile = tile_.take(task.layouts[part.layout].chunk_bytes());
    for (std::size_t i = 0; i < part.chunks.size(); ++i) {
      decode(task, part, i, tile);
      scatter(task, group, part, part.chunks[i].first, tile, frames);
    }
  }
}

void ChunkLoader::hash_chunks(const Task& task, const Group& group) {
  hash = 0;
  for (const Part& part : group.parts) {
    for (std::size_t i = 0; i < part.chunks.size(); ++i) decode(task, part, i, {});
  }
}

void ChunkLoader::close_all() {
  files_.clear();
  opened_.clear();
}

}  // namespace ringfold::io
