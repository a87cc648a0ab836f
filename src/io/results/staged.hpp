// An output that gets its name only when it is whole.
#pragma once

#include "io/results/guard.hpp"
#include "io/results/lock.hpp"

namespace ringfold::results {

/// The output, a file or a Zarr folder, is made inside the folder OUTPUT.partial, which also holds the lock
/// that keeps a second job away. What a killed job left there is cleared by the next.
class StagedOutput {
 public:
  /// Throws Refused as check_destination() does, and where another job is writing the output.
  explicit StagedOutput(Destination destination, bool resume = false, const Observer& observer = {});
  StagedOutput(StagedOutput&&) = delete;
  /// Removes whatever was not committed.
  ~StagedOutput();

  /// Where to write. Nothing is there yet.
  std::string path() const { return folder_ + "/new"; }
  /// Other files in it outlast this object.
  const std::string& folder() const { return folder_; }

  /// The new output is on the disk before it gets its name.
  void commit();

 private:
  std::string output_;
  std::string folder_;
  std::optional<OutputLock> lock_;
};

}  // namespace ringfold::results
