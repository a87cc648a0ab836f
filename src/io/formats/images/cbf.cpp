// Crystallographic binary files: CIF text around MIME sections, each of which is a frame.
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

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
  bool is_packed = true;
  bool big_endian = false;  ///< Of pixels that are not packed.
  bool has_type = true;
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

/// CBFlib packs the bits of floating-point pixels as if they were integers. A writer that packs their values
/// instead leaves only bit patterns that no measurement has: the tiniest numbers, and NaN.
template <class Float, class Integer>
void mend_packed_floats(std::span<std::byte> pixels) {
  constexpr Integer smallest_normal = Integer{1} << (std::numeric_limits<Float>::digits - 1);
  bool has_tiny = false;
  for (Index at = 0; at < std::ssize(pixels); at += sizeof(Integer)) {
    const auto bits = load<Integer>(pixels, at);
    if (bits >= smallest_normal || bits <= -smallest_normal) return;
    has_tiny |= bits > 0;
  }
  for (Index at = 0; has_tiny && at < std::ssize(pixels); at += sizeof(Integer)) {
    const auto value = static_cast<Float>(load<Integer>(pixels, at));
    std::memcpy(&pixels[at], &value, sizeof value);
  }
}

class CbfArray final : public FileArray {
 public:
  CbfArray(const std::string& path, std::vector<Section> sections)
      : FileArray(frames_layout(path, std::ssize(sections), sections.front().shape, sections.front().type)),
        sections_(std::move(sections)) {}
  std::string codec_name() const override { return sections_.front().is_packed ? "byte offset" : "none"; }

  void read(Index chunk, std::span<std::byte> pixels) override {
    const Section& section = sections_.at(chunk);
    const ByteView packed = stored_bytes(section.bytes.begin, section.bytes.size());
    if (!section.md5.empty()) verify_md5(packed, section.md5);
    if (!section.is_packed)
      return codec::decode(Element{section.type, section.big_endian}.chain(), 0, packed, pixels);
    decode_byte_offset(packed, section.type, pixels);
    if (section.type == PixelType::f32) mend_packed_floats<float, std::int32_t>(pixels);
    if (section.type == PixelType::f64) mend_packed_floats<double, std::int64_t>(pixels);
  }

 private:
  std::vector<Section> sections_;
};

PixelType parse_type(const HeaderKeys& keys, const std::string& path) {
  const std::string name = lower_case(keys.find("X-Binary-Element-Type").value_or("signed 32-bit integer"));
  if (name == "unknown") return PixelType::i32;
  for (const Index bits : {8, 16, 32, 64}) {
    if (name == fmt::format("signed {}-bit integer", bits)) return pixel_type('i', bits, path);
    if (name == fmt::format("unsigned {}-bit integer", bits)) return pixel_type('u', bits, path);
    if (name == fmt::format("signed {}-bit real ieee", bits)) return pixel_type('f', bits, path);
  }
  throw Refused("{}: CBF pixels of type {} cannot be read; save them as EDF or TIFF", path, in_quotes(name));
}

Section parse_section(std::string_view header, Index data_offset, const std::string& path) {
  if (header.empty()) throw Refused("{} has binary data without a header; the file is damaged", path);
  const auto says = [text = lower_case(header)](std::string_view word) {
    return text.find(word) != std::string::npos;
  };
  const bool is_packed = says("x-cbf_byte_offset");
  if (!is_packed && says("conversions") && !says("x-cbf_none")) {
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
      keys.find("Content-MD5").value_or(""),
      is_packed,
      says("big_endian"),
      !says("\"unknown\"")};
  frames_layout(path, 1, section.shape, section.type).validate();
  constexpr Index longest_code = 1 + 2 + 4 + 8;
  const Index pixels = section.shape.pixels();
  if (section.bytes.size() < pixels || section.bytes.size() > longest_code * pixels ||
      (!is_packed && section.bytes.size() != pixels * size_of(section.type)) ||
      keys.count_or("X-Binary-Number-of-Elements", pixels) != pixels) {
    throw Refused(
        "{}: its header's sizes ({} bytes for {} pixels) contradict each other; the header is damaged", path,
        section.bytes.size(), section.shape.text());
  }
  return section;
}

/// The text from `offset` to the next binary data, with their mark; or to the end of the file.
std::string text_before_data(const InputFile& file, Index offset) {
  for (Index size = 8192;; size *= 4) {
    Bytes bytes(size);
    bytes.resize(file.read_some(offset, bytes));
    const std::string_view text = as_text(bytes);
    if (const auto end = text.find(data_mark); end != std::string_view::npos)
      return std::string(text.substr(0, end + data_mark.size()));
    if (std::ssize(bytes) < size) return std::string(text);
    limits::check(size, limits::header_bytes / 4, file.path() + ": the header's bytes");
  }
}

/// Whether the text after a section's closing lines is the start of another frame.
bool begins_another_frame(std::string_view text) {
  const std::string rest = lower_case(text);
  const auto start = rest.find_first_not_of(std::string_view(" \t\r\n\0", 5));
  if (start == std::string::npos) return false;
  constexpr std::string_view opening = "###cbf";
  if (opening.starts_with(std::string_view(rest).substr(start, opening.size()))) return true;
  if (rest.find("_array_data.") != std::string::npos || rest.find("--cif-binary") != std::string::npos)
    return true;
  // A line that starts with a semicolon opens a text field, and the next such line closes it.
  const std::vector<std::string> lines = split(rest, '\n');
  return std::count_if(lines.begin(), lines.end(),
                       [](const std::string& line) { return line.starts_with(';'); }) %
             2 ==
         1;
}

enum class Ending { whole, in_data, in_closing_lines, in_next_header };

Ending ending_of(std::string_view tail) {
  const auto field_end = tail.find(';', tail.find(section_mark));
  if (field_end == std::string_view::npos) return Ending::in_closing_lines;
  return begins_another_frame(tail.substr(field_end + 1)) ? Ending::in_next_header : Ending::whole;
}

/// Calls `visit` for each section, with the text before it.
Ending visit_sections(const InputFile& file, const std::function<void(std::string_view, Section)>& visit) {
  for (Index offset = 0; offset <= file.size();) {
    const std::string text = text_before_data(file, offset);
    if (!text.ends_with(data_mark)) return ending_of(text);
    const std::string_view before = std::string_view(text).substr(0, text.size() - data_mark.size());
    Section section = parse_section(before.substr(std::min(before.rfind(section_mark), before.size())),
                                    offset + std::ssize(text), file.path());
    offset = section.bytes.end;
    visit(before, std::move(section));
  }
  return Ending::in_data;
}

Contents open_cbf(const Address& address, const ReadOptions&, Notices& notices) {
  const auto file = open_unpacked(address.path);
  std::vector<Section> sections;
  const Ending ending = visit_sections(*file, [&](std::string_view, Section section) {
    if (!sections.empty() && (section.shape != sections[0].shape || section.type != sections[0].type)) {
      throw Refused(
          "{}: frame {} differs from the first in shape or type; save unlike frames in separate files",
          address.path, sections.size());
    }
    sections.push_back(std::move(section));
  });
  if (sections.empty())
    throw Refused("{} has no binary section; it is cut short or holds no image", address.path);
  if (!sections.front().has_type) {
    notices.push_back(
        fmt::format("{} calls its pixel type unknown, as when FabIO has cut floating-point pixels to whole "
                    "numbers; taking int32",
                    address.path));
  }
  if (ending == Ending::in_closing_lines) {
    notices.push_back(
        fmt::format("{} lacks its closing lines, so it may be cut short; reading its {} whole frames",
                    address.path, sections.size()));
  }
  const bool is_short = ending == Ending::in_data || ending == Ending::in_next_header;
  if (ending == Ending::in_next_header)
    sections.push_back(sections.back());  // It holds the place of the lost frame.
  auto contents = contents_of("CBF", std::make_shared<CbfArray>(address.path, std::move(sections)));
  lose_last_frames(contents, is_short ? 1 : 0, address.path);
  return contents;
}

std::vector<HeaderKeys> cbf_header_keys(const std::string& path) {
  const auto file = open_unpacked(path);
  std::vector<HeaderKeys> headers;
  visit_sections(*file, [&](std::string_view text, const Section& section) {
    if (section.bytes.end <= file->size()) headers.push_back(HeaderKeys::of_lines(text, path));
  });
  return headers;
}

bool is_cbf(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  return !file.is_folder && (file.extension == ".cbf" || lower_case(head.substr(0, 6)) == "###cbf");
}

}  // namespace

Format cbf_format() {
  return {.name = "CBF",
          .extensions = {".cbf"},
          .recognises = is_cbf,
          .open = open_cbf,
          .comes_in_series = true,
          .can_be_compressed = true,
          .header_keys = cbf_header_keys};
}

}  // namespace ringfold::io
