#pragma once

#include <memory>

#include "io/chunks/input_file.hpp"

namespace ringfold::io {

/// Installs a handler for SIGBUS, so only the program calls it, and only once. Should a mapped file then
/// shrink or its device fail, the lost pages read as zeros and the next window() throws.
void survive_bus_errors();

/// A range of a file, mapped into memory. A consumer ends with window(size(), 0).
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
