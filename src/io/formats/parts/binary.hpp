// Fields of binary headers.
#pragma once

#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "base/types.hpp"

namespace ringfold::io {

static_assert(std::endian::native == std::endian::little);

/// The little-endian value at `offset`, at any alignment.
template <class T>
T load(ByteView bytes, Index offset) {
  T value{};
  if (offset < 0 || offset > std::ssize(bytes) - static_cast<Index>(sizeof value)) {
    throw CorruptData(
        "a header ends after {} bytes, before its field at byte {}; the file is cut short or damaged",
        bytes.size(), offset);
  }
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

inline std::string_view as_text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace ringfold::io
