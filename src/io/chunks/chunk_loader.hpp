// A worker's access to chunks: its open files and arrays, and decoding to whole frames.
#pragma once

#include "io/chunks/frame_hash.hpp"
#include "io/chunks/mapped_stream.hpp"
#include "io/chunks/reader.hpp"
#include "io/chunks/recent.hpp"
#include "io/chunks/task.hpp"

namespace ringfold::io {

class ChunkLoader {
 public:
  ChunkLoader(Route route, Reader::Opener opener);

  /// A range of an open file.
  struct Extent {
    std::shared_ptr<const InputFile> file;
    Index offset = 0;
    Index length = 0;
  };
  /// For Chunk::Kind::bytes. It has no file if the chunk is absent and may be.
  Extent extent_of(const Layout& layout, const Chunk& chunk);

  std::shared_ptr<const InputFile> file(const std::string& path);
  const Contents& contents(const Address& address);
  Array& array(const Task& task, const Part& part);

  /// One chunk, at its full shape. Without `pixels`, it is only read.
  void decode(const Task& task, const Part& part, std::size_t chunk_in_part, std::span<std::byte> pixels);

  /// The group's frames, end to end, from all its chunks.
  void assemble(const Task& task, const Group& group, std::span<std::byte> frames);

  /// While it is set, every chunk that is read is added to it.
  std::optional<std::uint64_t> hash;
  /// Reads the group's chunks for their hash alone.
  void hash_chunks(const Task& task, const Group& group);

  void close_all();

 private:
  void decode_bytes(const Layout& layout, const Chunk& chunk, std::span<std::byte> pixels);
  void decode_stored(const Layout& layout, std::uint32_t skipped, ByteView stored,
                     std::span<std::byte> pixels);
  void fill(const Layout& layout, const Chunk& chunk, std::span<std::byte> pixels);
  void add_to_hash(const Layout& layout, std::uint32_t skipped, ByteView stored);

  Route route_;
  Reader::Opener opener_;
  Recent<std::string, std::shared_ptr<const InputFile>> files_;
  Recent<Address, Contents> opened_;
  Buffer stored_;
  Buffer tile_;
  StreamChecksum checksum_;
};

}  // namespace ringfold::io
