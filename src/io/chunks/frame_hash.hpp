// The content of a frame: a hash of its stored bytes, and of how they are to be read. It does not depend on
// where they lie, nor on --read. Results store it, so a change here needs a new results::content_version.
#pragma once

#include "base/checksum.hpp"
#include "io/chunks/task.hpp"

namespace ringfold::io {

/// Whether the group's frames are known by their pixels: they are stored as such, or only a library reads
/// them.
bool is_hashed_by_pixels(const Task& task, const Group& group);
std::uint64_t hash_of_pixel_format(FrameShape shape, PixelType type);

/// Adds how a chunk is decoded to a hash. The hash of its bytes follows.
std::uint64_t add_decoding(std::uint64_t hash, const Layout& layout, std::uint32_t skipped);
std::uint64_t add_window(std::uint64_t hash, const Window& window, std::uint64_t gap_value);
/// Which pixels of its chunks one of the group's frames has.
std::uint64_t hash_of_arrangement(const Task& task, const Group& group, Index frame_in_group);
/// Of a frame that has no bytes.
std::uint64_t hash_of_fault(Fault fault);

/// Hashes a frame's bytes as a consumer reads them, while they are in the cache.
class HashedStream final : public ByteStream {
 public:
  /// The content will be mix_hash(seed, checksum of the bytes) + rest.
  void watch(ByteStream& bytes, std::uint64_t seed, std::uint64_t rest);
  /// For a frame whose content is known already.
  void set(std::uint64_t content);
  /// Reads what the consumer has left.
  std::uint64_t content();
  bool watches(const ByteStream& bytes) const { return bytes_ == &bytes; }

  Index size() const override { return bytes_->size(); }
  ByteView window(Index offset, Index at_least) override;

 private:
  ByteView take(Index offset, Index at_least);

  ByteStream* bytes_ = nullptr;
  StreamChecksum checksum_;
  Index hashed_ = 0;
  std::uint64_t seed_ = 0;
  std::uint64_t rest_ = 0;
};

}  // namespace ringfold::io
