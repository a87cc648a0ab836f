// GE's amorphous-silicon panels: plain frames after a binary header, an EDF header, or 8192 zeros.
#include <algorithm>

#include "base/text.hpp"
#include "io/formats/images/edf_header.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/file_array.hpp"
#include "io/formats/raw/records.hpp"

namespace ringfold::io {
namespace {

constexpr Records usual_ge_records{{PixelType::u16}, {2048, 2048}, 8192};
constexpr std::string_view blank_ge_mark{"\0\0\0\0\0\0\0\0\0\0", 10};

struct GeHeader {
  Records records = usual_ge_records;
  Index frames = 0;  ///< 0 where it does not say.
};

/// Only a file with an EDF header has any.
std::vector<HeaderKeys> ge_header_keys(const std::string& path) {
  const auto file = open_unpacked(path);
  if (!trim(as_text(file->read(0, 10))).starts_with('{')) return {};
  const auto header = read_edf_header(*file, 0);
  if (!header) throw Refused("{} ends inside its header; copy it again", path);
  return {edf_keys(*header, path)};
}

GeHeader read_ge_header(const InputFile& file) {
  const Bytes bytes = file.read(0, 30);
  if (as_text(bytes).starts_with(blank_ge_mark)) return {};
  const auto field = [&](auto zero, Index offset) { return Index{load<decltype(zero)>(bytes, offset)}; };
  GeHeader header;
  Records& records = header.records;
  if (const auto keys = ge_header_keys(file.path()); !keys.empty()) {
    records.shape = {keys[0].count_or("Dim_2", records.shape.rows),
                     keys[0].count_or("Dim_1", records.shape.columns)};
    records.file_header = keys[0].count_or("EDF_HeaderSize", records.file_header);
    header.frames = keys[0].count("Num_Images");
  } else {
    records.file_header =
        field(std::uint32_t{}, 12) + field(std::uint32_t{}, 18);  // The maker's, the user's.
    header.frames = field(std::uint16_t{}, 22);
    records.shape = {field(std::uint16_t{}, 24), field(std::uint16_t{}, 26)};
    records.element.type = pixel_type('u', field(std::uint16_t{}, 28), file.path());
  }
  records.validate(file.path());
  return header;
}

Contents open_ge(const Address& address, const ReadOptions&, Notices& notices) {
  const auto file = open_unpacked(address.path);
  const auto [records, counted] = read_ge_header(*file);
  const Index held = counted > 0 ? records.whole_frames(file->size()) : records.begun_frames(file->size());
  if (counted > 0 && held > counted) {
    notices.push_back(fmt::format("{} holds {} frames, where its header counts {}; reading all", address.path,
                                  held, counted));
  }
  Contents contents;
  contents.format = "GE";
  append_records(contents, address.path, file->size(), records, std::max<Index>({held, counted, 1}));
  return contents;
}

bool is_ge(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  if (head.starts_with("ADEPT")) return true;
  const bool is_named = file.extension.starts_with(".ge") &&
                        file.extension.find_first_not_of("0123456789", 3) == std::string::npos;
  if (trim(head.substr(0, 10)).starts_with('{'))
    return is_named && lower_case(head).find("num_images") != std::string::npos;
  if (!head.starts_with(blank_ge_mark)) return false;
  if (is_named) return true;
  // Without the name, only the size tells such a file from other zeros.
  if (head.find_first_not_of('\0') != std::string_view::npos || file.extension == ".raw") return false;
  const Index pixel_bytes = open_unpacked(file.path)->size() - usual_ge_records.file_header;
  return pixel_bytes > 0 && pixel_bytes % usual_ge_records.stride() == 0;
}

}  // namespace

Format ge_format() {
  return {.name = "GE",
          .extensions = {".ge", ".ge1", ".ge2", ".ge3", ".ge4", ".ge5"},
          .recognises = is_ge,
          .open = open_ge,
          .yields_in_folder = true,
          .can_be_compressed = true,
          .header_keys = ge_header_keys};
}

}  // namespace ringfold::io
