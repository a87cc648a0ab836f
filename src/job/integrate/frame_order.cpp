#include "job/integrate/frame_order.hpp"

#include <algorithm>

namespace ringfold::job {

FrameOrder::FrameOrder(const io::Stack& stack, std::vector<Index> frames, Index max_group)
    : frames_(std::move(frames)), group_starts_(stack.arrange(frames_)) {
  Index start = 0;
  for (Index item = 0; item < std::ssize(frames_); ++item) {
    if (item - start >= max_group) group_starts_[item] = true;
    if (group_starts_[item]) start = item;
  }
}

Work FrameOrder::work() const {
  Work work;
  work.todo = {{0, std::ssize(frames_)}};
  work.batch = io::Reader::batch_frames;
  work.group_end = [this](Index item) {
    return std::find(group_starts_.begin() + item + 1, group_starts_.end(), true) - group_starts_.begin();
  };
  return work;
}

}  // namespace ringfold::job
