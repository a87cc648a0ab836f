// The one door to the bytes of a single-file format, whether they lie in the file or under gzip or bzip2.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/chunks/input_file.hpp"

namespace ringfold::io {

/// A compressed file is unpacked into memory, so this is the most that it may hold.
inline constexpr Index unpacked_bytes_limit = Index{1} << 30;

/// "gzip" or "bzip2" where both the name and the first bytes say so; otherwise empty.
std::string_view packing_of(const std::string& path, ByteView head);

struct Unpacked {
  std::shared_ptr<const InputFile> file;  ///< Of a damaged stream, the part that came out.
  std::string_view packing{};
  std::string damage{};  ///< If not empty, why none of its bytes can be trusted.
};

/// The file itself, or what it unpacks to.
Unpacked unpack(const std::string& path);

/// For a format's own code. compressed_format() stands between it and a damaged file.
inline std::shared_ptr<const InputFile> open_unpacked(const std::string& path) { return unpack(path).file; }

/// While a result of this call is held, the last few unpacked files stay in memory for the next to open them.
std::shared_ptr<void> keep_unpacked_files();

}  // namespace ringfold::io
