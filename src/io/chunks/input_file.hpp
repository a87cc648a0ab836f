// Reading input files by position. Transient errors are retried; a short file is an error, never zeros.
#pragma once

#include <memory>

#include "base/buffer.hpp"
#include "base/file.hpp"
#include "base/frame.hpp"

namespace ringfold::io {

class InputFile : public File {
 public:
  /// Throws IoError.
  explicit InputFile(std::string path) : File(std::move(path)) {}

  /// On a network or parallel file system, where small reads are slow. RINGFOLD_REMOTE_FILES=0 or 1 in the
  /// environment overrides what the system says.
  bool is_remote() const;

  /// Throws CorruptData unless the file holds this range now.
  void require(Index offset, Index length) const;
  /// Whether the system has this byte in memory. False where it cannot tell.
  bool is_cached(Index offset) const;

 private:
  mutable std::optional<bool> is_remote_;
};

/// A range of a file, read through a buffer that stays in the CPU's cache.
class FileStream final : public ByteStream {
 public:
  static constexpr Index remote_refill_bytes = 4 << 20;

  FileStream() = default;
  FileStream(std::shared_ptr<const InputFile> file, Index offset, Index length) {
    open(std::move(file), offset, length);
  }
  void open(std::shared_ptr<const InputFile> file, Index offset, Index length);
  void close() { open(nullptr, 0, 0); }

  Index size() const override { return length_; }
  ByteView window(Index offset, Index at_least) override;

 private:
  std::shared_ptr<const InputFile> file_;
  Index start_ = 0;
  Index length_ = 0;
  Range held_;
  Buffer buffer_;
};

}  // namespace ringfold::io
