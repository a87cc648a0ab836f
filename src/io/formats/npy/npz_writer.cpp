// The records are those of PKWARE's APPNOTE.TXT, section 4.3, always in their 64-bit form.
#include "io/formats/npy/npz_writer.hpp"

#include <zlib.h>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;

constexpr U16 zip64_version = 45;
constexpr U32 see_zip64 = 0xffffffff;

/// The values end to end, little-endian.
template <class... T>
std::string packed(T... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

std::string npy_header(PixelType type, std::span<const Index> shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", numpy_type(type));
  for (const Index extent : shape) text += fmt::format("{}, ", extent);
  text += ")}";
  constexpr Index prefix_bytes = 10;
  text.resize(64 * ceil_div(prefix_bytes + std::ssize(text) + 1, 64) - prefix_bytes, ' ');
  text.back() = '\n';
  return "\x93NUMPY" + packed(U16{1}, static_cast<U16>(text.size())) + text;
}

}  // namespace

std::string numpy_type(PixelType type) {
  return fmt::format("{}{}{}", size_of(type) == 1 ? '|' : '<', name_of(type).front(), size_of(type));
}

std::string NpzWriter::zip_header(const Member& member, bool central) {
  constexpr U16 utf8_names = 1 << 11;
  constexpr U16 first_of_1980 = 1 << 5 | 1;
  const std::string sizes = packed(member.bytes, member.bytes) + (central ? packed(member.offset) : "");
  const std::string extra = packed(U16{1}, static_cast<U16>(sizes.size())) + sizes;
  const std::string common =
      packed(zip64_version, utf8_names, U16{0}, U16{0}, first_of_1980, member.crc32, see_zip64, see_zip64,
             static_cast<U16>(member.name.size()), static_cast<U16>(extra.size()));
  if (!central) return "PK\x03\x04" + common + member.name + extra;
  return "PK\x01\x02" + packed(zip64_version) + common + packed(U16{0}, U16{0}, U16{0}, U32{0}, see_zip64) +
         member.name + extra;
}

void NpzWriter::write(std::string_view bytes) {
  file_.write(size_, std::as_bytes(std::span(bytes)));
  size_ += std::ssize(bytes);
}

void NpzWriter::begin(const std::string& name, PixelType type, std::span<const Index> shape) {
  end_member();
  const std::string header = npy_header(type, shape);
  Index bytes = size_of(type);
  for (const Index extent : shape) bytes *= extent;
  members_.push_back({name + ".npy", size_, std::ssize(header) + bytes});
  write(zip_header(members_.back(), false));
  member_end_ = size_ + members_.back().bytes;
  append(std::as_bytes(std::span(header)));
}

void NpzWriter::append(ByteView values) {
  if (values.empty()) return;  // A null pointer would reset zlib's checksum.
  std::uint32_t& crc = members_.back().crc32;
  crc = crc32_z(crc, reinterpret_cast<const Bytef*>(values.data()), values.size());
  write({reinterpret_cast<const char*>(values.data()), values.size()});
}

void NpzWriter::end_member() {
  if (members_.empty()) return;
  if (size_ != member_end_)
    throw Failed("internal error: {} is not of the size announced", members_.back().name);
  const std::string header = zip_header(members_.back(), false);
  file_.write(members_.back().offset, std::as_bytes(std::span(header)));
}

void NpzWriter::close() {
  end_member();
  const Index start = size_;
  for (const Member& member : members_) write(zip_header(member, true));
  const Index end = size_;
  const Index count = std::ssize(members_);
  constexpr Index rest_of_record = 44;
  write("PK\x06\x06" + packed(rest_of_record, zip64_version, zip64_version, U32{0}, U32{0}, count, count,
                              end - start, start));
  write("PK\x06\x07" + packed(U32{0}, end, U32{1}));
  write("PK\x05\x06" + packed(U16{0}, U16{0}, U16{0xffff}, U16{0xffff}, see_zip64, see_zip64, U16{0}));
  file_.close();
}

}  // namespace ringfold::io
