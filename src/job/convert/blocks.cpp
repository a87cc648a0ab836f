#include "job/convert/blocks.hpp"

#include <algorithm>
#include <cstring>

#include "io/chunks/array.hpp"

namespace ringfold::convert {

Blocks::Blocks(const StackFile& file)
    : scan_(file.shape.begin(), file.shape.end() - 2),
      depth_(file.chunk_shape.begin(), file.chunk_shape.end() - 2),
      grid_(scan_.size()),
      frame_{file.shape.end()[-2], file.shape.back()},
      tile_{file.chunk_shape.end()[-2], file.chunk_shape.back()},
      element_bytes_(size_of(file.type)) {
  std::transform(scan_.begin(), scan_.end(), depth_.begin(), grid_.begin(), ceil_div);
}

Blocks::Place Blocks::place_of(Index frame) const {
  Place place;
  Place step{1, 1};
  for (auto axis = std::ssize(scan_) - 1; axis >= 0; --axis) {
    const Index at = frame % scan_[axis];
    frame /= scan_[axis];
    place = {place.block + at / depth_[axis] * step.block, place.slot + at % depth_[axis] * step.slot};
    step = {step.block * grid_[axis], step.slot * depth_[axis]};
  }
  return place;
}

Index Blocks::frames_in(Index block) const {
  Index frames = 1;
  for (auto axis = std::ssize(scan_) - 1; axis >= 0; --axis) {
    frames *= std::min(depth_[axis], scan_[axis] - block % grid_[axis] * depth_[axis]);
    block /= grid_[axis];
  }
  return frames;
}

void Blocks::cut(Index block, ByteView pixels, Buffer& tile, const PutChunk& put) const {
  if (tile_ == frame_) return put(block, pixels);
  const Index depth = full_frames();
  const auto chunk = tile.take(depth * tile_.pixels() * element_bytes_);
  Index number = block * ceil_div(frame_.rows, tile_.rows) * ceil_div(frame_.columns, tile_.columns);
  for (Index top = 0; top < frame_.rows; top += tile_.rows) {
    for (Index left = 0; left < frame_.columns; left += tile_.columns) {
      const FrameShape inside{std::min(tile_.rows, frame_.rows - top),
                              std::min(tile_.columns, frame_.columns - left)};
      if (inside != tile_) std::fill(chunk.begin(), chunk.end(), std::byte{});
      for (Index slot = 0; slot < depth; ++slot) {
        for (Index row = 0; row < inside.rows; ++row) {
          std::memcpy(&chunk[(slot * tile_.rows + row) * tile_.columns * element_bytes_],
                      &pixels[((slot * frame_.rows + top + row) * frame_.columns + left) * element_bytes_],
                      inside.columns * element_bytes_);
        }
      }
      put(number++, chunk);
    }
  }
}

BlockOrder order_blocks(const Blocks& blocks, std::span<const Index> arranged,
                        const std::vector<bool>& group_starts, Index most_frames) {
  // Blocks go in the order in which the input first reaches them.
  const Index count = std::ssize(arranged);
  BlockOrder order{std::vector<Index>(count), std::vector<bool>(count)};
  std::vector<Index> next_position(blocks.count(), -1);
  std::vector<Index> reach(count);  // At a group's first position, the end of its last.
  Range group{count, 0};
  for (Index i = 0, placed = 0; i < count; ++i) {
    const Index block = blocks.place_of(arranged[i]).block;
    if (next_position[block] < 0) {
      order.starts[placed] = true;
      next_position[block] = placed;
      placed += blocks.frames_in(block);
    }
    const Index position = next_position[block]++;
    order.frames[position] = arranged[i];
    group = {std::min(group.begin, position), std::max(group.end, position + 1)};
    if (i + 1 == count || group_starts[i + 1]) {
      reach[group.begin] = group.end;
      group = {count, 0};
    }
  }
  for (Index position = 0, open_until = 0, last_start = 0; position < count; ++position) {
    const bool fits = position + blocks.full_frames() - last_start <= most_frames;
    if (position < open_until && fits) order.starts[position] = false;
    if (order.starts[position]) last_start = position;
    open_until = std::max(open_until, reach[position]);
  }
  return order;
}

std::span<std::byte> BlockFiller::room_for(Index frame) {
  const Blocks::Place place = blocks_->place_of(frame);
  Open& open = open_[place.block];
  if (open.pixels.empty()) {
    if (!spare_.empty()) {
      open.buffer = std::move(spare_.back());
      spare_.pop_back();
    }
    open.pixels = open.buffer.take(blocks_->full_frames() * blocks_->frame_bytes());
    open.wanted = blocks_->frames_in(place.block);
    if (open.wanted < blocks_->full_frames()) std::fill(open.pixels.begin(), open.pixels.end(), std::byte{});
  }
  return open.pixels.subspan(place.slot * blocks_->frame_bytes(), blocks_->frame_bytes());
}

void BlockFiller::filled(Index frame, const PutChunk& put) {
  const Index block = blocks_->place_of(frame).block;
  Open& open = open_.at(block);
  if (--open.wanted > 0) return;
  blocks_->cut(block, open.pixels, tile_, put);
  spare_.push_back(std::move(open.buffer));
  open_.erase(block);
}

}  // namespace ringfold::convert
