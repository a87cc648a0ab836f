// An output that gets its name only when it is whole.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace ringfold::results {

/// The output, a file or a Zarr folder, is made inside the folder OUTPUT.partial, which also holds the lock
/// that keeps a second job away. What a killed job left there is cleared by the next.
class StagedOutput {
 public:
  /// Throws Refused where the output exists without `overwrite`, is or holds one of `inputs`, is a folder
  /// other than Zarr's, is being written, or cannot be made.
  StagedOutput(std::string output, bool overwrite, const std::vector<std::string>& inputs);
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;
  /// Removes whatever was not committed.
  ~StagedOutput();

  /// Where to write. Nothing is there yet.
  std::string path() const { return folder_ + "/new"; }

  /// An old output goes only once the new one is on the disk.
  void commit();

 private:
  std::string output_;
  std::string folder_;
  File lock_;
};

}  // namespace ringfold::results
