// What the formats that keep their frames in one file have in common.
#pragma once

#include <memory>

#include "io/chunks/contents.hpp"
#include "io/formats/parts/unpacked_file.hpp"

namespace ringfold::io {

/// An array that the worker decodes from its file by a rule of the format's own.
class FileArray : public Array {
 public:
  using Array::Array;
  Chunk locate(Index /*chunk*/) override { return {.kind = Chunk::Kind::decoded}; }
  void rest() override {
    file_.reset();
    stored_ = {};
  }

 protected:
  const std::shared_ptr<const InputFile>& file();
  /// Holds until the next call.
  ByteView stored_bytes(Index offset, Index length);

 private:
  std::shared_ptr<const InputFile> file_;
  Buffer stored_;
};

/// `count` frames, each a chunk.
Layout frames_layout(const std::string& path, Index count, FrameShape shape, PixelType type,
                     codec::Chain chain = {});

/// For a file that ends early: of the frames in the last segment, the last `lost` are not there. They keep
/// their numbers. Throws Refused if that leaves nothing.
void lose_last_frames(Contents& contents, Index lost, const std::string& path);

}  // namespace ringfold::io
