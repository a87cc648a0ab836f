#include "job/convert/blocks.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace ringfold::convert {
namespace {

/// Where tasks may start, when frames in input chunks of `group` go to output chunks of `depth`.
std::vector<Index> starts(const std::vector<Index>& scan, const std::vector<Index>& depth, Index group,
                          Index most) {
  StackFile file;
  file.shape = scan;
  file.chunk_shape = depth;
  for (auto* extents : {&file.shape, &file.chunk_shape}) extents->insert(extents->end(), {4, 4});
  std::vector<Index> frames(std::accumulate(scan.begin(), scan.end(), Index{1}, std::multiplies()));
  std::iota(frames.begin(), frames.end(), 0);
  std::vector<bool> group_starts(frames.size());
  for (const Index frame : frames) group_starts[frame] = frame % group == 0;

  const BlockOrder order = order_blocks(Blocks(file), frames, group_starts, most);
  std::vector<Index> first_frames;
  for (const Index position : frames) {
    if (order.starts[position]) first_frames.push_back(order.frames[position]);
  }
  return first_frames;
}

TEST(OrderBlocks, TasksSplitNeitherInputNorOutputChunks) {
  EXPECT_EQ(starts({14}, {2}, 3, 100), (std::vector<Index>{0, 6, 12}));
}

TEST(OrderBlocks, AnInputChunkIsSplitToStayWithinTheBudget) {
  EXPECT_EQ(starts({14}, {2}, 14, 5), (std::vector<Index>{0, 4, 8, 12}));
}

TEST(OrderBlocks, EachBoxOfAScanIsATaskWhenFramesAreStoredAlone) {
  EXPECT_EQ(starts({3, 5}, {2, 2}, 1, 100), (std::vector<Index>{0, 2, 4, 10, 12, 14}));
}

TEST(OrderBlocks, BoxesThatShareAStoredLineStayTogether) {
  EXPECT_EQ(starts({3, 5}, {2, 2}, 5, 100), (std::vector<Index>{0, 10}));
}

}  // namespace
}  // namespace ringfold::convert
