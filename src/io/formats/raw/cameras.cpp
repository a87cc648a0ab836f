// Recorders whose binary file header describes the frames: Norpix StreamPix, NanoMegas ASTAR and TVIPS.
#include <algorithm>

#include "base/file.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/unpacked_file.hpp"
#include "io/formats/raw/raw.hpp"
#include "io/formats/raw/records.hpp"

namespace ringfold::io {
namespace {

Index word(ByteView header, Index offset) { return load<std::uint32_t>(header, offset); }

Contents empty_contents(const std::string& format) {
  Contents contents;
  contents.format = format;
  return contents;
}

bool is_blank(const InputFile& file, const Records& records, Index frame) {
  const Bytes record = file.read(records.file_header + frame * records.stride(), records.frame_bytes());
  return std::all_of(record.begin(), record.end(), [](std::byte byte) { return byte == std::byte{0}; });
}

/// Recorders reserve blank records in advance, and do not always bring their count up to date.
Index count_seq_frames(const InputFile& file, const Records& records, Index counted, Notices& notices) {
  const Index held = records.whole_frames(file.size());
  if (counted >= held || (counted > 0 && is_blank(file, records, counted))) return counted;
  if (counted > 0) {
    notices.push_back(fmt::format("{} holds {} frames, where its header counts {}; reading all", file.path(),
                                  held, counted));
  }
  return held;
}

Contents open_seq(const Address& address, const ReadOptions&, Notices& notices) {
  const auto file = open_unpacked(address.path);
  const Bytes header = file->read(0, 1024);
  if (word(header, 620) != 0)
    throw Refused("{} is a compressed sequence; export it uncompressed", address.path);
  const Index bits = word(header, 556);
  if (bits != 8 && bits != 16) {
    throw Refused("{} has {}-bit pixels, so it is in colour or packed; export it as grey", address.path,
                  bits);
  }
  Records records{{pixel_type('u', bits, address.path)},
                  {word(header, 552), word(header, 548)},
                  load<std::int32_t>(header, 28) >= 5 ? 8192 : 1024};
  records.validate(address.path);
  records.frame_footer = word(header, 580) - records.frame_bytes();
  if (records.frame_footer < 0) {
    throw Refused("{}: its records of {} bytes cannot hold {} pixels of {} bits; the header is damaged",
                  address.path, word(header, 580), records.shape.text(), bits);
  }
  Contents contents = empty_contents("Norpix sequence");
  append_records(contents, address.path, file->size(), records,
                 count_seq_frames(*file, records, word(header, 572), notices));
  return contents;
}

Contents open_blo(const Address& address, const ReadOptions&, Notices&) {
  const auto file = open_unpacked(address.path);
  const Bytes header = file->read(0, 28);
  const Index side = load<std::uint16_t>(header, 20);
  const Index scan_columns = load<std::uint16_t>(header, 24);
  const Index scan_rows = load<std::uint16_t>(header, 26);
  Contents contents = empty_contents("ASTAR block file");
  append_records(contents, address.path, file->size(), {{PixelType::u8}, {side, side}, word(header, 12), 6},
                 scan_rows * scan_columns);
  set_scan(contents, scan_rows, scan_columns);
  return contents;
}

/// The number in a name that ends like "_007.tvips".
std::optional<int> tvips_part(const std::string& path) {
  constexpr std::size_t ending = std::string_view("_000.tvips").size();
  if (path.size() < ending || path[path.size() - ending] != '_') return std::nullopt;
  const std::string digits = path.substr(path.size() - ending + 1, 3);
  if (digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  return std::stoi(digits);
}

std::string tvips_path(std::string path, int part) {
  constexpr std::size_t ending = std::string_view("000.tvips").size();
  return path.replace(path.size() - ending, 3, std::to_string(1000 + part).substr(1));
}

/// Only the first part has a header. The others follow it without being named.
void append_tvips_parts(Contents& contents, const std::string& first, Records records) {
  records.file_header = 0;
  for (int part = 1; part < 999; ++part) {
    const std::string path = tvips_path(first, part);
    const auto status = file_status(path);
    if (!status && !file_exists(tvips_path(first, part + 1))) return;
    if (!status)
      throw Refused("{} is missing from the middle of its recording; copy it beside {}", path, first);
    if (!contents.segments.empty() && !contents.segments.back().missing.empty()) {
      throw Refused("{} ends inside a frame, yet another part follows; copy it again",
                    tvips_path(first, part - 1));
    }
    append_records(contents, path, status->size, records);
  }
}

Contents open_tvips(const Address& address, const ReadOptions&, Notices&) {
  const std::optional<int> part = tvips_part(address.path);
  const InputFile file(address.path);
  constexpr Index header_bytes = 256;
  const Bytes header = file.read(0, std::min(header_bytes, file.size()));
  const Index version = std::ssize(header) == header_bytes ? word(header, 4) : 0;
  if (part.value_or(0) > 0 && file_exists(tvips_path(address.path, 0))) {
    throw Refused("{} continues {}; give only that file", address.path, tvips_path(address.path, 0));
  }
  if (version != 1 && version != 2) {
    throw Refused("{} has no TVIPS header of version 1 or 2; give the file that ends in _000.tvips",
                  address.path);
  }
  const Records records{{pixel_type('u', word(header, 16), address.path)},
                        {word(header, 12), word(header, 8)},
                        header_bytes,
                        version == 1 ? 12 : word(header, 48)};
  Contents contents = empty_contents("TVIPS");
  append_records(contents, address.path, file.size(), records);
  if (part == 0) append_tvips_parts(contents, address.path, records);
  return contents;
}

}  // namespace

Format seq_format() {
  const auto recognises = [](const Candidate& file) {
    return as_text(file.head).starts_with(std::string_view("\xed\xfe\0\0", 4)) ||
           (file.extension == ".seq" && !file.is_folder);
  };
  return {.name = "Norpix sequence",
          .extensions = {".seq"},
          .recognises = recognises,
          .open = open_seq,
          .can_be_compressed = true};
}

Format blo_format() {
  const auto recognises = [](const Candidate& file) { return as_text(file.head).starts_with("IMGBLO"); };
  return {.name = "ASTAR block file",
          .extensions = {".blo"},
          .recognises = recognises,
          .open = open_blo,
          .can_be_compressed = true};
}

Format tvips_format() {
  return {"TVIPS", {}, [](const Candidate& file) { return file.extension == ".tvips"; }, open_tvips};
}

}  // namespace ringfold::io
