// The one rule for what a command may write over.
#pragma once

#include <string>
#include <vector>

namespace ringfold::results {

struct Destination {
  std::string path;
  bool overwrite = false;
  std::vector<std::string> inputs{};  ///< Every file that the job reads. "FILE::/dataset" also follows links.
  bool may_be_folder = false;         ///< It may replace a Zarr folder.
  bool holds_frames = false;          ///< Only frames may replace frames.
  std::string raw{};                  ///< The job's --raw, under which any file may hold frames.
};

/// Throws Refused where the place cannot be written, is or holds an input, or holds detector frames; and,
/// without `overwrite`, where anything lies there.
void check_destination(const Destination& destination);

}  // namespace ringfold::results
