#include "io/formats/raw/records.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {

void Records::validate(const std::string& path) const {
  frames_layout(path, 1, shape, element.type).validate();
  constexpr Index longest_file_header = Index{1} << 50;
  limits::check(file_header, longest_file_header, path + ": the bytes before the first frame");
  limits::check(frame_header, limits::chunk_bytes, path + ": the bytes before each frame");
  limits::check(frame_footer, limits::chunk_bytes, path + ": the bytes after each frame");
}

Index Records::whole_frames(Index file_size) const {
  return std::max<Index>(0, file_size - file_header + frame_footer) / stride();
}

Index Records::begun_frames(Index file_size) const {
  return ceil_div(std::max<Index>(0, file_size - file_header), stride());
}

void append_records(Contents& contents, const std::string& path, Index file_size, const Records& records,
                    std::optional<Index> promised) {
  records.validate(path);
  const Index frames = promised.value_or(records.begun_frames(file_size));
  contents.append(std::make_shared<StridedArray>(
      Address{path}, std::vector{frames, records.shape.rows, records.shape.columns}, records.element.type,
      records.element.big_endian, records.file_header + records.frame_header, records.stride()));
  lose_last_frames(contents, frames - records.whole_frames(file_size), path);
}

void set_scan(Contents& contents, Index rows, Index columns) {
  const Index frames = contents.frames();
  if (rows > 1 && columns > 1 && frames % rows == 0 && frames / rows == columns)
    contents.metadata.scan_shape = {rows, columns};
}

}  // namespace ringfold::io
