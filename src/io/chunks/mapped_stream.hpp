#pragma once

#include <memory>

#include "io/chunks/input_file.hpp"

namespace ringfold::io {

/// A range of a file, mapped into memory. Should the file shrink or the device fail, the lost pages read as
/// zeros in place of raising SIGBUS, and the next window() throws. So a consumer ends with window(size(), 0).
class MappedStream final : public ByteStream {
 public:
  MappedStream() = default;
  MappedStream(const MappedStream&) = delete;
  MappedStream& operator=(const MappedStream&) = delete;
  ~MappedStream() override { close(); }

  void open(std::shared_ptr<const InputFile> file, Index offset, Index length);
  void close();

  Index size() const override { return std::ssize(bytes_); }
  ByteView window(Index offset, Index at_least) override;

  /// Throws if any byte that was handed out may not have been the file's.
  void verify() const;
  bool has_faulted() const;

  struct Mapping;

 private:
  std::shared_ptr<const InputFile> file_;
  Index start_ = 0;
  ByteView bytes_;
  Mapping* mapping_ = nullptr;
};

}  // namespace ringfold::io
