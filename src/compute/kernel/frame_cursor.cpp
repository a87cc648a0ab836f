#include "compute/kernel/frame_cursor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "compute/codec/bit_planes.hpp"

namespace ringfold::kernel {

void FrameCursor::open(const Frame& frame, Index pixels, Index turn_pixels,
                       codec::AlignedVector<std::byte>& shared) {
  stream_ = frame.bytes;
  pixel_bytes_ = size_of(frame.type);
  taken_bytes_ = 0;
  planes_ = {};
  window_ = {};
  pending_.clear();
  blocks_.reset();
  if (frame.encoding == Encoding::pixels) {
    if (stream_->size() == pixels * pixel_bytes_) return;
    throw CorruptData("the frame has {} bytes where {} are expected", stream_->size(), pixels * pixel_bytes_);
  }
  const Index block_pixels = blocks_.emplace(*stream_, pixel_bytes_, pixels, frame.encoding).block_elements();
  buffer_ = turn_pixels % block_pixels == 0 ? &shared : &own_buffer_;
}

FrameCursor::Piece FrameCursor::next(Index most_tiles) {
  if (!blocks_) return next_stored_pixels();
  if (planes_.tiles == 0) {
    const Index pixels = blocks_->next_elements();
    if (!pending_.empty() || pixels == 0 || pixels % tile_pixels != 0 || pixel_bytes_ > max_layers) {
      return next_unshuffled_pixels();
    }
    const ByteView block = blocks_->next_distinct_planes(*buffer_);
    planes_ = {block.data(), pixels / 8, std::ssize(block) / (pixels / 8), pixels / tile_pixels};
  }
  const Index tiles = std::min(planes_.tiles, most_tiles);
  const Piece piece{{planes_.first, planes_.stride, planes_.stored, tiles}};
  planes_.first += tiles * tile_mask_bytes;
  planes_.tiles -= tiles;
  // The planes of a large block lie too far apart for the hardware's own prefetching.
  for (Index at = 0; at < std::min(planes_.tiles, tiles) * tile_mask_bytes; at += 64) {
    for (Index plane = 0; plane < planes_.stored; ++plane)
      __builtin_prefetch(planes_.first + plane * planes_.stride + at, 0, 2);
  }
  return piece;
}

FrameCursor::Piece FrameCursor::next_stored_pixels() {
  const Index tile_bytes = tile_pixels * pixel_bytes_;
  if (std::ssize(window_) < tile_bytes) {
    const Index wanted = std::min(tile_bytes, stream_->size() - taken_bytes_);
    window_ = stream_->window(taken_bytes_, wanted);
    if (std::ssize(window_) < wanted) throw CorruptData("the frame is cut short at byte {}", taken_bytes_);
    if (wanted < tile_bytes) {
      pending_.assign(window_.begin(), window_.begin() + wanted);
      pending_.resize(tile_bytes);
      window_ = pending_;
    }
  }
  const Piece piece{{}, window_.data()};
  window_ = window_.subspan(tile_bytes);
  taken_bytes_ += tile_bytes;
  return piece;
}

FrameCursor::Piece FrameCursor::next_unshuffled_pixels() {
  const Index tile_bytes = tile_pixels * pixel_bytes_;
  if (std::ssize(pending_) - taken_bytes_ < tile_bytes) {
    pending_.erase(pending_.begin(), pending_.begin() + taken_bytes_);
    taken_bytes_ = 0;
    while (std::ssize(pending_) < tile_bytes && blocks_->next_elements() > 0) {
      const ByteView block = blocks_->next_block(*buffer_);
      pending_.resize(pending_.size() + block.size());
      codec::unshuffle_block(block, pixel_bytes_, std::span(pending_).last(block.size()));
    }
    if (std::ssize(pending_) < tile_bytes) {
      const ByteView rest = blocks_->rest(*buffer_);
      pending_.insert(pending_.end(), rest.begin(), rest.end());
      pending_.resize(std::max(std::ssize(pending_), tile_bytes));
    }
  }
  const Piece piece{{}, pending_.data() + taken_bytes_};
  taken_bytes_ += tile_bytes;
  return piece;
}

}  // namespace ringfold::kernel
