#pragma once

#include <memory>

#include "base/types.hpp"

namespace ringfold {

/// Working memory that is reused and never cleared, so pages that nothing writes cost nothing.
class Buffer {
 public:
  /// `size` bytes. What the buffer held is kept unless it has to grow.
  std::span<std::byte> take(Index size) {
    if (size > capacity_) {
      bytes_.reset();
      capacity_ = 0;
      bytes_.reset(new std::byte[size]);
      capacity_ = size;
    }
    return {bytes_.get(), static_cast<std::size_t>(size)};
  }
  Index capacity() const { return bytes_ ? capacity_ : 0; }

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  Index capacity_ = 0;
};

}  // namespace ringfold
