#include "io/chunks/frame_hash.hpp"

#include <algorithm>

namespace ringfold::io {
namespace {

std::uint64_t add_extents(std::uint64_t hash, std::span<const Index> extents) {
  return checksum(std::as_bytes(extents), hash);
}

}  // namespace

bool is_hashed_by_pixels(const Task& task, const Group& group) {
  bool is_plain = true;
  for (const Part& part : group.parts) {
    is_plain &= task.layouts[part.layout].chain.empty();
    for (const auto& entry : part.chunks) {
      if (entry.second.kind == Chunk::Kind::decoded) return true;
    }
  }
  return is_plain;
}

std::uint64_t hash_of_pixel_format(FrameShape shape, PixelType type) {
  return mix_hash(0, shape.rows, shape.columns, static_cast<std::uint64_t>(type));
}

std::uint64_t add_decoding(std::uint64_t hash, const Layout& layout, std::uint32_t skipped) {
  hash = add_extents(mix_hash(hash, static_cast<std::uint64_t>(layout.type)), layout.chunk_shape);
  for (const codec::Step& step : layout.chain) {
    hash = mix_hash(hash, skipped & 1U, static_cast<std::uint64_t>(step.kind), step.element_bytes,
                    step.block_bytes);
    hash = add_extents(add_extents(hash, step.shape), step.order);
    skipped >>= 1;
  }
  return hash;
}

std::uint64_t add_window(std::uint64_t hash, const Window& window, std::uint64_t gap_value) {
  return mix_hash(hash, gap_value, window.size.rows, window.size.columns, window.from_row, window.from_column,
                  window.to_row, window.to_column);
}

std::uint64_t hash_of_arrangement(const Task& task, const Group& group, Index frame_in_group) {
  std::uint64_t hash = hash_of_pixel_format(task.shape, group.type);
  for (const Part& part : group.parts) {
    const FrameShape stored = task.layouts[part.layout].frame_shape();
    hash = mix_hash(hash, stored.rows, stored.columns, part.places[frame_in_group]);
    if (part.window) hash = add_window(hash, *part.window, group.gap_value);
  }
  return hash;
}

std::uint64_t hash_of_fault(Fault fault) { return mix_hash(0, static_cast<std::uint64_t>(fault)); }

void HashedStream::watch(ByteStream& bytes, std::uint64_t seed, std::uint64_t rest) {
  bytes_ = &bytes;
  checksum_.restart();
  hashed_ = 0;
  seed_ = seed;
  rest_ = rest;
}

void HashedStream::set(std::uint64_t content) {
  bytes_ = nullptr;
  rest_ = content;
}

std::uint64_t HashedStream::content() {
  if (bytes_ == nullptr) return rest_;
  try {
    if (hashed_ < size()) confirm();
  } catch (const Error& error) {
    return hash_of_fault(fault_of(error));
  }
  return mix_hash(seed_, checksum_.value()) + rest_;
}

ByteView HashedStream::window(Index offset, Index at_least) {
  while (hashed_ < std::min(offset, size())) take(hashed_, 1);
  return take(offset, at_least);
}

ByteView HashedStream::take(Index offset, Index at_least) {
  // A mapped file gives all at once. The consumer gets no more than is still in the cache after the hash.
  constexpr Index piece_bytes = 32 << 10;
  ByteView view = bytes_->window(offset, at_least);
  view = view.first(std::min(std::ssize(view), std::max(at_least, piece_bytes)));
  if (const Index end = offset + std::ssize(view); !view.empty() && end > hashed_)
    checksum_.add(view.subspan(std::exchange(hashed_, end) - offset));
  return view;
}

}  // namespace ringfold::io
