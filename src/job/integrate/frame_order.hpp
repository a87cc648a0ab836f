// A stack's frames as the items of a farm.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "io/frames/stack.hpp"
#include "job/farm/policy.hpp"

namespace ringfold::job {

/// Lives on the root. Item i is the i-th frame in the order that reads each chunk once.
class FrameOrder {
 public:
  /// Frames that share chunks stay in one task, unless they are more than `max_group`.
  FrameOrder(const io::Stack& stack, std::vector<Index> frames,
             Index max_group = std::numeric_limits<Index>::max());

  /// For Stack::describe().
  std::span<const Index> frames(Range items) const {
    return std::span(frames_).subspan(items.begin, items.size());
  }

  /// All the items, in batches for the kernel. Refers to this object.
  Work work() const;

 private:
  std::vector<Index> frames_;
  std::vector<bool> group_starts_;
};

}  // namespace ringfold::job
