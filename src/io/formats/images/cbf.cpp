// Crystallographic binary files: CIF text around MIME sections, each of which is a frame.
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/images/byte_offset.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/element.hpp"
#include "io/formats/parts/file_array.hpp"
#include "io/formats/parts/header_keys.hpp"

namespace ringfold::io {
namespace {

constexpr std::string_view section_mark = "--CIF-BINARY-FORMAT-SECTION--";
constexpr std::string_view data_mark = "\x0c\x1a\x04\xd5";

struct Section {
  FrameShape shape;
  PixelType type = PixelType::i32;
  Range bytes;
  std::string md5;  ///< In base 64, or empty.
};

/// One wrong byte shifts every later pixel, and nothing else would show it.
void verify_md5(ByteView packed, const std::string& expected) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  // A system in FIPS mode has no MD5.
  if (EVP_Digest(packed.data(), packed.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) return;
  std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> text{};
  const int length = EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(size));
  if (std::string(text.begin(), text.begin() + length) != expected)
    throw CorruptData("the CBF data do not match their Content-MD5");
}

class CbfArray final : public FileArray {
 public:
  CbfArray(const std::string& path, std::vector<Section> sections)
      : FileArray(frames_layout(path, std::ssize(sections), sections.front().shape, sections.front().type)),
        sections_(std::move(sections)) {}
  std::string codec_name() const override { return "byte offset"; }

  void read(Index chunk, std::span<std::byte> pixels) override {
    const Section& section = sections_.at(chunk);
    const ByteView packed = stored_bytes(section.bytes.begin, section.bytes.size());
    if (!section.md5.empty()) verify_md5(packed, section.md5);
    decode_byte_offset(packed, section.type, pixels);
  }

 private:
  std::vector<Section> sections_;
};

PixelType parse_type(const HeaderKeys& keys, const std::string& path) {
  const std::string name = lower_case(keys.find("X-Binary-Element-Type").value_or("signed 32-bit integer"));
  for (const Index bits : {8, 16, 32, 64}) {
    if (name == fmt::format("signed {}-bit integer", bits)) return pixel_type('i', bits, path);
    if (name == fmt::format("unsigned {}-bit integer", bits)) return pixel_type('u', bits, path);
  }
  throw Refused("{}: CBF pixels of type {} cannot be read; save them as EDF or TIFF", path, in_quotes(name));
}

Section parse_section(std::string_view header, Index data_offset, const std::string& path) {
  if (lower_case(header).find("x-cbf_byte_offset") == std::string::npos) {
    throw Refused(
        "{} is not packed by byte offset, the only CBF compression that can be read; repack it with CBFlib's "
        "cif2cbf -c byte_offset",
        path);
  }
  const HeaderKeys keys(header, "\r\n", ':', path);
  if (keys.count_or("X-Binary-Size-Third-Dimension", 1) > 1)
    throw Refused("{} holds a volume in one section; save one frame to a section", path);
  Section section{
      {keys.count("X-Binary-Size-Second-Dimension"), keys.count("X-Binary-Size-Fastest-Dimension")},
      parse_type(keys, path),
      {data_offset, data_offset + keys.count("X-Binary-Size")},
      keys.find("Content-MD5").value_or("")};
  frames_layout(path, 1, section.shape, section.type).validate();
  constexpr Index longest_code = 1 + 2 + 4 + 8;
  const Index pixels = section.shape.pixels();
  if (section.bytes.size() < pixels || section.bytes.size() > longest_code * pixels ||
      keys.count_or("X-Binary-Number-of-Elements", pixels) != pixels) {
    throw Refused(
        "{}: its header's sizes ({} bytes for {} pixels) contradict each other; the header is damaged", path,
        section.bytes.size(), section.shape.text());
  }
  return section;
}

std::optional<Section> next_section(const InputFile& file, Index offset) {
  for (Index size = 8192;; size *= 4) {
    Bytes bytes(size);
    bytes.resize(file.read_some(offset, bytes));
    const std::string_view text = as_text(bytes);
    if (const auto end = text.find(data_mark); end != std::string_view::npos) {
      const auto start = text.rfind(section_mark, end);
      const auto header =
          start == std::string_view::npos ? std::string_view() : text.substr(start, end - start);
      return parse_section(header, offset + static_cast<Index>(end + data_mark.size()), file.path());
    }
    if (std::ssize(bytes) < size) return std::nullopt;
    limits::check(size, limits::header_bytes / 4, file.path() + ": the header's bytes");
  }
}

Contents open_cbf(const Address& address, const ReadOptions&, Notices&) {
  const InputFile file(address.path);
  std::vector<Section> sections;
  Index offset = 0;
  while (auto section = offset < file.size() ? next_section(file, offset) : std::nullopt) {
    if (!sections.empty() && (section->shape != sections[0].shape || section->type != sections[0].type)) {
      throw Refused(
          "{}: frame {} differs from the first in shape or type; save unlike frames in separate files",
          address.path, sections.size());
    }
    offset = section->bytes.end;
    sections.push_back(std::move(*section));
  }
  if (sections.empty())
    throw Refused("{} has no binary section; it is cut short or holds no image", address.path);
  auto contents = contents_of("CBF", std::make_shared<CbfArray>(address.path, std::move(sections)));
  lose_last_frames(contents, offset > file.size() ? 1 : 0, address.path);
  return contents;
}

bool is_cbf(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  return !file.is_folder && (file.extension == ".cbf" || lower_case(head.substr(0, 6)) == "###cbf");
}

}  // namespace

Format cbf_format() { return {"CBF", {".cbf"}, is_cbf, open_cbf, true}; }

}  // namespace ringfold::io
