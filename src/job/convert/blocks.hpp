// A block is the frames that share the output's chunks: one chunk deep along the scan axes, and whole frames
// wide. It is the least that a rank must hold to write anything.
#pragma once

#include <map>

#include "base/buffer.hpp"
#include "job/convert/stack_file.hpp"

namespace ringfold::convert {

/// Takes a chunk's number, in C order over the grid, and its pixels at the full chunk shape.
using PutChunk = std::function<void(Index chunk, ByteView pixels)>;

/// Frames are counted in C order over the output's scan axes.
class Blocks {
 public:
  explicit Blocks(const StackFile& file);

  struct Place {
    Index block = 0;
    Index slot = 0;  ///< Among the frames of a full block.
  };
  Place place_of(Index frame) const;
  Index count() const { return product(grid_); }
  /// Fewer than a full block's at the edges.
  Index frames_in(Index block) const;
  Index full_frames() const { return product(depth_); }
  Index frame_bytes() const { return frame_.pixels() * element_bytes_; }

  /// Puts the chunks of a full block. `tile` is working memory.
  void cut(Index block, ByteView pixels, Buffer& tile, const PutChunk& put) const;

 private:
  std::vector<Index> scan_;
  std::vector<Index> depth_;
  std::vector<Index> grid_;
  FrameShape frame_;
  FrameShape tile_;
  Index element_bytes_;
};

/// The output's frames in the order in which to convert them, and where a task may start.
struct BlockOrder {
  std::vector<Index> frames;
  std::vector<bool> starts;
};

/// `arranged` lists the frames in groups that share the input's chunks, which begin at `group_starts`. No
/// task splits a block; nor a group, unless the task would otherwise pass `most_frames`.
BlockOrder order_blocks(const Blocks& blocks, std::span<const Index> arranged,
                        const std::vector<bool>& group_starts, Index most_frames);

/// Collects frames that come in any order, and puts a block's chunks as soon as it is full.
class BlockFiller {
 public:
  explicit BlockFiller(const Blocks& blocks) : blocks_(&blocks) {}

  /// Where the frame's pixels go. Then call filled().
  std::span<std::byte> room_for(Index frame);
  void filled(Index frame, const PutChunk& put);

 private:
  struct Open {
    Buffer buffer;
    std::span<std::byte> pixels;
    Index wanted = 0;
  };

  const Blocks* blocks_;
  std::map<Index, Open> open_;
  std::vector<Buffer> spare_;
  Buffer tile_;
};

}  // namespace ringfold::convert
