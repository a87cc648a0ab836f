// Feeds a fuzzer's bytes to an input format as a file, and reads what the format finds in it.
#pragma once

#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "io/formats/format.hpp"

namespace ringfold {

/// A folder of this process's own, in which a format may look for a file's companions.
inline const std::string& fuzz_folder() {
  static const struct Folder {
    std::string path = std::filesystem::temp_directory_path() / fmt::format("ringfold_fuzz_{}", getpid());
    Folder() { make_directory(path); }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  } folder;
  return folder.path;
}

inline std::string fuzz_file(const std::string& name, ByteView bytes) {
  File file(fmt::format("{}/{}", fuzz_folder(), name), File::Mode::create);
  file.write(0, bytes);
  return file.path();
}

/// The first few chunks, where they are small. Any exception but an Error is a finding.
inline void open_as(const io::Format& format, const std::string& path, const io::ReadOptions& options = {}) {
  try {
    Notices notices;
    for (const io::Segment& segment : format.open({path}, options, notices).segments) {
      if (segment.pieces.empty()) continue;
      io::Array& array = *segment.pieces.front().array;
      const io::Layout& layout = array.layout();
      if (layout.chunk_bytes() > 1 << 22) continue;
      Bytes pixels(layout.chunk_bytes());
      const Index chunks = ceil_div(segment.frames * layout.frame_shape().pixels() * size_of(layout.type),
                                    layout.chunk_bytes());
      for (Index number = 0; number < std::min<Index>(chunks, 4); ++number) {
        const io::Chunk chunk = array.locate(number);
        if (chunk.kind == io::Chunk::Kind::decoded) array.read(number, pixels);
        if (chunk.kind != io::Chunk::Kind::bytes) continue;
        const File file(chunk.file.empty() ? layout.address.path : chunk.file);
        const Index length = chunk.length == io::Chunk::whole_file ? file.size() : chunk.length;
        codec::decode(layout.chain, 0, file.read(chunk.offset, length), pixels);
      }
    }
    if (format.header_keys != nullptr) format.header_keys(path);
  } catch (const Error&) {
    return;
  }
}

}  // namespace ringfold
