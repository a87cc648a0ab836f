// Quantum Detectors' Merlin: big-endian frames, each after a line of text, with an .hdr file beside them.
#include <algorithm>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/folder.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/header_keys.hpp"
#include "io/formats/parts/unpacked_file.hpp"
#include "io/formats/raw/raw.hpp"
#include "io/formats/raw/records.hpp"

namespace ringfold::io {
namespace {

constexpr std::string_view mark = "MQ1,";

Records parse_frame_header(std::string_view text, const std::string& path) {
  const std::vector<std::string> fields = split(text, ',');
  if (fields.size() < 8) throw Refused("{} ends inside its first Merlin header; copy it again", path);
  const std::string& depth = fields[6];
  if (!depth.starts_with('U')) {
    throw Refused(
        "{} is in Merlin's raw mode ({}), whose pixels are packed and reordered; turn raw mode off, or "
        "convert the file with Merlin's software",
        path, in_quotes(depth));
  }
  const Index bits = parse_integer(depth.substr(1), path + ": the pixel depth");
  return {.element = {pixel_type('u', bits == 1 ? 8 : bits, path), true},
          .shape = {parse_integer(fields[5], path + ": the height"),
                    parse_integer(fields[4], path + ": the width")},
          .frame_header = parse_integer(fields[2], path + ": the header size")};
}

/// A scan line is the frames of one trigger.
void read_scan(Contents& contents, const std::string& path, Notices& notices) {
  const std::string header_path = path.substr(0, unpacked_name(path).rfind('.')) + ".hdr";
  if (!file_exists(header_path)) return;
  const HeaderKeys keys(read_text_file(header_path, limits::header_bytes), "\n", ':', header_path);
  const Index acquired = keys.count_or("Frames in Acquisition (Number)", 0);
  if (acquired > contents.frames()) {
    notices.push_back(fmt::format("{} holds {} frames of the {} that {} announces", path, contents.frames(),
                                  acquired, header_path));
  }
  const Index line = keys.count_or("ScanX", keys.count_or("Frames per Trigger (Number)", 0));
  if (line > 0) set_scan(contents, contents.frames() / line, line);
}

Contents open_mib(const Address& address, const ReadOptions&, Notices& notices) {
  const auto file = open_unpacked(address.path);
  const Records records =
      parse_frame_header(as_text(file->read(0, std::min<Index>(128, file->size()))), address.path);
  Contents contents;
  contents.format = "Merlin";
  append_records(contents, address.path, file->size(), records);
  const Index last = (records.whole_frames(file->size()) - 1) * records.stride();
  if (as_text(file->read(last, std::ssize(mark))) != mark) {
    throw Refused("{}: its last frame is not where the first header puts it; the file is damaged",
                  address.path);
  }
  read_scan(contents, address.path, notices);
  return contents;
}

}  // namespace

Format mib_format() {
  return {.name = "Merlin",
          .extensions = {".mib"},
          .recognises = [](const Candidate& file) { return as_text(file.head).starts_with(mark); },
          .open = open_mib,
          .can_be_compressed = true};
}

}  // namespace ringfold::io
