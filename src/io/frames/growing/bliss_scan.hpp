// A scan of BLISS that is under way. Its virtual dataset may be written only at the end, so its frames are
// taken from the files that Lima writes beside it: scan0007/CAMERA_0000.h5 and so on.
#pragma once

#include "io/chunks/contents.hpp"
#include "io/frames/growing/watched_file.hpp"

namespace ringfold::io {

class BlissScan {
 public:
  /// Nothing unless the inputs are one address within an entry such as /7.1.
  static std::optional<BlissScan> named_by(const std::vector<std::string>& specs);

  const Address& address() const { return address_; }
  /// The pattern of Lima's files, if there are any and the scan has not ended. Throws Refused where they are
  /// of several cameras, and the address names none.
  std::optional<std::string> lima_files();
  /// Its frames, once it has ended.
  std::optional<Index> final_count(const ReadOptions& options);

 private:
  BlissScan(const Address& address, Index number);

  Address address_;
  WatchedFile file_;
  WatchedFile folder_;
  Ration ration_;
  std::optional<Index> final_count_;
};

}  // namespace ringfold::io
