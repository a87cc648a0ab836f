// The records are those of PKWARE's APPNOTE.TXT, section 4.3.
#include "io/formats/parts/zip.hpp"

#include <libdeflate.h>

#include <algorithm>

#include "base/limits.hpp"
#include "io/formats/parts/binary.hpp"

namespace ringfold::io {
namespace {

constexpr std::string_view local_mark = "PK\x03\x04";
constexpr std::string_view entry_mark = "PK\x01\x02";
constexpr std::string_view end_mark = "PK\x05\x06";
constexpr std::string_view locator_mark = "PK\x06\x07";
constexpr Index local_bytes = 30;
constexpr Index entry_bytes = 46;
constexpr Index end_bytes = 22;
constexpr Index locator_bytes = 20;
constexpr Index end64_bytes = 56;
constexpr Index longest_comment = 65535;
constexpr Index see_zip64 = 0xffffffff;
constexpr Index largest_directory = Index{1} << 27;  ///< Over a million members.

[[noreturn]] void damaged(const InputFile& file, std::string_view cause) {
  throw CorruptData("{}: {}; the archive is cut short or damaged, so copy it again", file.path(), cause);
}

Bytes read_directory_bytes(const InputFile& file) {
  const Index tail_bytes = std::min(file.size(), locator_bytes + end_bytes + longest_comment);
  const Bytes tail = file.read(file.size() - tail_bytes, tail_bytes);
  const auto end = static_cast<Index>(as_text(tail).rfind(end_mark));
  if (end < 0 || end + end_bytes > tail_bytes) damaged(file, "the list of its members is missing");

  Index size = load<std::uint32_t>(tail, end + 12);
  Index offset = load<std::uint32_t>(tail, end + 16);
  if (end >= locator_bytes && as_text(tail).substr(end - locator_bytes).starts_with(locator_mark)) {
    const Bytes end64 = file.read(load<Index>(tail, end - locator_bytes + 8), end64_bytes);
    size = load<Index>(end64, 40);
    offset = load<Index>(end64, 48);
  }
  return file.read(offset, limits::check(size, largest_directory, file.path() + ": the directory's bytes"));
}

/// Sizes that do not fit 32 bits follow, in a fixed order, in the extra field with the tag 1.
void read_zip64_fields(ByteView extra, ZipMember& member) {
  for (Index at = 0; at + 4 <= std::ssize(extra); at += 4 + load<std::uint16_t>(extra, at + 2)) {
    if (load<std::uint16_t>(extra, at) != 1) continue;
    Index field = at + 4;
    for (Index* value : {&member.bytes, &member.stored_bytes, &member.header_offset}) {
      if (*value != see_zip64) continue;
      *value = load<Index>(extra, field);
      field += 8;
    }
  }
}

}  // namespace

bool starts_like_zip(ByteView head) {
  return as_text(head).starts_with(local_mark) || as_text(head).starts_with(end_mark);
}

ZipDirectory read_zip_directory(const InputFile& file) {
  const Bytes bytes = read_directory_bytes(file);
  ZipDirectory directory;
  for (ByteView rest = bytes; !rest.empty();) {
    if (std::ssize(rest) < entry_bytes || !as_text(rest).starts_with(entry_mark)) {
      damaged(file, "the list of its members is garbled");
    }
    const Index name_bytes = load<std::uint16_t>(rest, 28);
    const Index extra_bytes = load<std::uint16_t>(rest, 30);
    const Index whole = entry_bytes + name_bytes + extra_bytes + load<std::uint16_t>(rest, 32);
    if (whole > std::ssize(rest)) damaged(file, "the list of its members ends inside an entry");
    ZipMember member{.method = load<std::uint16_t>(rest, 10),
                     .encrypted = (load<std::uint16_t>(rest, 8) & 1) != 0,
                     .crc32 = load<std::uint32_t>(rest, 16),
                     .stored_bytes = load<std::uint32_t>(rest, 20),
                     .bytes = load<std::uint32_t>(rest, 24),
                     .header_offset = load<std::uint32_t>(rest, 42)};
    read_zip64_fields(rest.subspan(entry_bytes + name_bytes, extra_bytes), member);
    directory[std::string(as_text(rest.subspan(entry_bytes, name_bytes)))] = member;
    rest = rest.subspan(whole);
  }
  return directory;
}

Index zip_data_offset(const InputFile& file, const ZipMember& member) {
  if (member.encrypted || (member.method != ZipMember::stored && member.method != ZipMember::deflated))
    throw Refused("{}: a member is {}; unpack the archive", file.path(),
                  member.encrypted ? "encrypted" : fmt::format("packed by ZIP method {}", member.method));
  // The local header's extra field need not be as long as the directory's.
  const Bytes local = file.read(member.header_offset, local_bytes);
  if (!as_text(local).starts_with(local_mark)) damaged(file, "a member is not where its entry says");
  const Index offset =
      member.header_offset + local_bytes + load<std::uint16_t>(local, 26) + load<std::uint16_t>(local, 28);
  file.require(offset, member.stored_bytes);

  constexpr Index best_deflate_ratio = 1032;
  const bool possible = member.method == ZipMember::stored
                            ? member.bytes == member.stored_bytes
                            : member.bytes >= 0 && member.bytes / best_deflate_ratio <= member.stored_bytes;
  if (!possible)
    damaged(file, fmt::format("a member of {} bytes claims to hold {}", member.stored_bytes, member.bytes));
  return offset;
}

void verify_zip_name(const InputFile& file, const std::string& name, const ZipMember& member) {
  const Bytes local = file.read(member.header_offset, local_bytes + std::ssize(name));
  if (as_text(local).substr(local_bytes) != name) damaged(file, "a member's name is not what its entry says");
}

std::uint32_t zip_checksum(ByteView bytes, std::uint32_t so_far) {
  return libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

}  // namespace ringfold::io
