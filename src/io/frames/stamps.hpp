// Where each frame lies, as a hash: the path, size and time of the files that decide its pixels, and its
// place in them. A frame whose stamp is unchanged is taken to be unchanged. Results store these.
#pragma once

#include "io/frames/stack.hpp"

namespace ringfold::io {

class Stamps {
 public:
  explicit Stamps(const Stack& stack);

  std::uint64_t of(Index frame) const;
  /// Whether some frames lie in compressed chunks that hold others too.
  bool shares_chunks() const { return shares_chunks_; }

 private:
  const Stack& stack_;
  std::uint64_t common_ =
      0;  ///< Of the files that may matter to any frame, such as a header beside the data.
  std::vector<std::uint64_t> files_;
  std::vector<std::uint64_t> segments_;
  bool shares_chunks_ = false;
};

}  // namespace ringfold::io
