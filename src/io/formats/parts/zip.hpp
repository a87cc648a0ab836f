// Where the members of a ZIP archive lie, so that stored ones can be read in place.
#pragma once

#include <map>

#include "io/chunks/input_file.hpp"

namespace ringfold::io {

struct ZipMember {
  static constexpr int stored = 0;
  static constexpr int deflated = 8;

  int method = stored;
  bool encrypted = false;
  std::uint32_t crc32 = 0;
  Index stored_bytes = 0;
  Index bytes = 0;
  Index header_offset = 0;
};

/// By name. Where a name is repeated, the last one counts.
using ZipDirectory = std::map<std::string, ZipMember>;

bool starts_like_zip(ByteView head);

/// Throws CorruptData.
ZipDirectory read_zip_directory(const InputFile& file);

/// Where the member's stored bytes start, all of which are inside the file. Refuses a member that is
/// encrypted, or neither stored nor deflated.
Index zip_data_offset(const InputFile& file, const ZipMember& member);

/// Throws CorruptData unless the name in the member's own header is `name`. No checksum covers the names.
void verify_zip_name(const InputFile& file, const std::string& name, const ZipMember& member);

/// The CRC-32 of `bytes`, continuing that of the bytes before them.
std::uint32_t zip_checksum(ByteView bytes, std::uint32_t so_far = 0);

}  // namespace ringfold::io
