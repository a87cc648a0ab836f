// The NeXus file that `reduce` writes. Each frame's values go to the disk as they come.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "job/reduce/frame_values.hpp"
#include "job/reduce/images.hpp"

namespace ringfold::reduce {

class ResultFile {
 public:
  /// `scan_shape` is empty, or has `frames` points.
  ResultFile(std::string path, const Request& request, Index frames, const std::vector<Index>& scan_shape);

  /// `values` are those of FrameValues::append(), for the frames at these positions.
  void write_values(std::span<const Index> positions, std::span<const double> values);
  void finish(const Images& images);

 private:
  std::string path_;
  FrameShape shape_;
  std::vector<Series> series_;
  std::vector<Index> offsets_;
  File file_;
};

}  // namespace ringfold::reduce
