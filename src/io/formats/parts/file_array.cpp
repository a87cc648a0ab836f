#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {

const std::shared_ptr<const InputFile>& FileArray::file() {
  if (!file_) file_ = open_unpacked(layout().address.path);
  return file_;
}

ByteView FileArray::stored_bytes(Index offset, Index length) {
  file()->require(offset, length);
  const auto bytes = stored_.take(length);
  file()->read(offset, bytes);
  return bytes;
}

Layout frames_layout(const std::string& path, Index count, FrameShape shape, PixelType type,
                     codec::Chain chain) {
  return {{path}, {count, shape.rows, shape.columns}, {1, shape.rows, shape.columns}, type, std::move(chain)};
}

void lose_last_frames(Contents& contents, Index lost, const std::string& path) {
  if (lost <= 0) return;
  const Index promised = contents.frames();
  if (lost >= promised) {
    throw Refused(
        "{} is too short for even one frame of {} {}; it is cut short or its header is wrong, so copy it "
        "again",
        path, contents.shape.text(), name_of(contents.type));
  }
  if ((contents.segments.back().frames -= lost) == 0) contents.segments.pop_back();
  contents.segments.push_back({.frames = lost,
                               .missing = fmt::format("{} is cut short: it holds {} whole frames of {}", path,
                                                      promised - lost, promised),
                               .missing_file = path});
}

}  // namespace ringfold::io
