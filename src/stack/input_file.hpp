// Reading input files by position. Transient errors are retried; a short file is an error, never zeros.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/buffer.hpp"
#include "base/frame.hpp"

namespace ringfold::stack {

class InputFile {
 public:
  /// Throws IoError.
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  /// When it was opened.
  Index size() const { return size_; }
  /// On a network or parallel file system, where small reads are slow.
  bool is_remote() const;

  /// Throws CorruptData unless the file holds this range now.
  void require(Index offset, Index length) const;
  /// Fills `out`, or throws CorruptData or IoError.
  void read(Index offset, std::span<std::byte> out) const;
  /// The same, and checks the range before it allocates.
  Bytes read(Index offset, Index length) const;
  /// Returns the bytes read: fewer than asked only where the file ends.
  Index read_some(Index offset, std::span<std::byte> out) const;
  /// Asks the system to fetch a range in the background.
  void will_need(Index offset, Index length) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  Index size_ = 0;
};

/// A range of a file, read through a buffer that stays in the CPU's cache.
class FileStream final : public ByteStream {
 public:
  FileStream() = default;
  FileStream(std::shared_ptr<const InputFile> file, Index offset, Index length) {
    open(std::move(file), offset, length);
  }
  void open(std::shared_ptr<const InputFile> file, Index offset, Index length);

  Index size() const override { return length_; }
  ByteView window(Index offset, Index at_least) override;

 private:
  std::shared_ptr<const InputFile> file_;
  Index start_ = 0;
  Index length_ = 0;
  Range held_;
  Buffer buffer_;
};

}  // namespace ringfold::stack
