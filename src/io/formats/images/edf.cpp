// ESRF data format: blocks of a text header in braces, each followed by its pixels.
#include <algorithm>
#include <cmath>
#include <functional>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/images/edf_header.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/element.hpp"
#include "io/formats/parts/file_array.hpp"
#include "io/formats/parts/header_keys.hpp"

namespace ringfold::io {
namespace {

struct Block {
  Layout layout;  ///< Its first axis counts the frames of this block.
  Range bytes;
};

/// Frames, each with a place of its own.
class EdfArray final : public Array {
 public:
  EdfArray(Layout layout, std::vector<Range> frames) : Array(std::move(layout)), frames_(std::move(frames)) {}
  Chunk locate(Index chunk) override {
    return {.offset = frames_.at(chunk).begin, .length = frames_.at(chunk).size()};
  }

 private:
  std::vector<Range> frames_;
};

PixelType parse_type(const std::string& text, const std::string& path) {
  using enum PixelType;
  // A "long" has 32 bits, whatever the machine.
  static const std::map<std::string, PixelType> types{
      {"unsignedbyte", u8},   {"unsigned8", u8},     {"unsignedchar", u8},
      {"signedbyte", i8},     {"signed8", i8},       {"signedchar", i8},
      {"unsignedshort", u16}, {"unsigned16", u16},   {"unsignedshortinteger", u16},
      {"signedshort", i16},   {"signed16", i16},     {"unsignedinteger", u32},
      {"unsigned32", u32},    {"unsignedlong", u32}, {"signedinteger", i32},
      {"signed32", i32},      {"signedlong", i32},   {"unsigned64", u64},
      {"signed64", i64},      {"floatvalue", f32},   {"float", f32},
      {"float32", f32},       {"floatieee32", f32},  {"doublevalue", f64},
      {"double", f64},        {"floatieee64", f64},  {"doubleieee64", f64}};
  if (const auto found = types.find(lower_case(text)); found != types.end()) return found->second;
  throw Refused("{}: pixels of DataType {} cannot be read; save them as FloatValue", path, in_quotes(text));
}

Element parse_element(const HeaderKeys& keys, const std::string& path) {
  const std::string order = lower_case(keys.find("ByteOrder").value_or("LowByteFirst"));
  if (order != "lowbytefirst" && order != "highbytefirst")
    throw Refused("{}: ByteOrder is {}, not LowByteFirst or HighByteFirst; mend the header", path,
                  in_quotes(order));
  return {parse_type(keys.text("DataType"), path), order == "highbytefirst"};
}

std::optional<codec::Kind> parse_compression(const HeaderKeys& keys, const std::string& path) {
  const std::string name = lower_case(keys.find("Compression").value_or(""));
  if (name.empty() || name.starts_with("no") || name == "uncompressed") return std::nullopt;
  if (name.starts_with("gzip")) return codec::Kind::gzip;
  if (name.starts_with("z")) return codec::Kind::zlib;
  throw Refused("{}: the EDF compression {} cannot be read; save it uncompressed", path, in_quotes(name));
}

Block parse_block(const HeaderKeys& keys, Index data_offset, const std::string& path) {
  if (keys.find("EDF_BinaryFileName"))
    throw Refused("{} keeps its pixels in another file; read that one with --raw", path);
  const Element element = parse_element(keys, path);
  const FrameShape shape{keys.count("Dim_2"), keys.count("Dim_1")};
  Layout layout = frames_layout(path, keys.count_or("Dim_3", 1), shape, element.type, element.chain());
  layout.validate();

  const Index needed = layout.frames() * layout.chunk_bytes();
  const auto compression = parse_compression(keys, path);
  const Index size =
      keys.count_or("EDF_BinarySize", compression ? keys.count_or("Size", 0) : keys.count_or("Size", needed));
  if (compression) {
    if (layout.frames() != 1)
      throw Refused("{}: compressed volumes cannot be read; save it uncompressed", path);
    layout.chain.push_back({*compression});
  }
  constexpr Index best_deflate_ratio = 1032;
  if (size < (compression ? needed / best_deflate_ratio : needed)) {
    throw Refused(
        "{}: its header gives {} bytes to {} x {} {} pixels, which is too few; the header is damaged", path,
        size, layout.frames(), shape.text(), name_of(element.type));
  }
  return {std::move(layout), {data_offset, data_offset + size}};
}

void require_alike(const Layout& first, const Layout& next, Index frame) {
  if (next.chunk_shape == first.chunk_shape && next.type == first.type && next.chain == first.chain) return;
  throw Refused(
      "{}: frame {} ({} {}) is not stored like the first ({} {}); save unlike frames in separate files",
      first.address.path, frame, next.frame_shape().text(), name_of(next.type), first.frame_shape().text(),
      name_of(first.type));
}

/// Adds the block's frames that the file holds in full, and returns how many it lacks.
Index add_frames(const Block& block, Index file_size, std::vector<Range>& frames) {
  const bool compressed =
      !block.layout.chain.empty() && block.layout.chain.back().kind != codec::Kind::byte_swap;
  const Index length = compressed ? std::max<Index>(1, block.bytes.size()) : block.layout.chunk_bytes();
  const Index present = std::min(block.layout.frames(), (file_size - block.bytes.begin) / length);
  for (Index i = 0; i < present; ++i)
    frames.push_back({block.bytes.begin + i * length, block.bytes.begin + (i + 1) * length});
  return block.layout.frames() - present;
}

/// Calls `visit` for each block with pixels. Returns how many more the file has begun, or has announced.
Index visit_blocks(const InputFile& file, const std::function<void(const HeaderKeys&, const Block&)>& visit) {
  std::optional<HeaderKeys> general;  // It describes the file, and has no pixels.
  Index blocks = 0;
  bool ends_in_header = false;
  for (Index offset = 0; offset < file.size();) {
    const auto header = read_edf_header(file, offset);
    ends_in_header = !header;
    if (!header || header->empty()) break;
    offset += std::ssize(*header);
    HeaderKeys keys = edf_keys(*header, file.path());
    if (keys.find("EDF_DataFormatVersion") && !keys.find("Dim_1")) {
      general = std::move(keys);
      continue;
    }
    const Block block = parse_block(keys, offset, file.path());
    if (general) keys.inherit(*general);
    visit(keys, block);
    offset = block.bytes.end;
    ++blocks;
  }
  // The count may also be "Undetermined".
  const Index announced = general ? to_integer(general->find("EDF_DataBlocks").value_or("")).value_or(0) : 0;
  return std::max<Index>(std::clamp<Index>(announced, 0, limits::frames) - blocks, ends_in_header ? 1 : 0);
}

/// By the ESRF's conventions for these keys, a Dummy that lies within DDummy of 0 means that there is none.
void add_dummy(const HeaderKeys& keys, const std::string& path,
               std::vector<DeclaredInvalid::Dummy>& dummies) {
  const auto number = [&](const char* key) { return to_number(keys.find(key).value_or("")); };
  const double value = number("Dummy").value_or(0);
  const DeclaredInvalid::Dummy dummy{
      value, std::abs(number("DDummy").value_or(std::max(0.1, 1e-4 * std::abs(value)))), "Dummy"};
  if (value == 0 || !std::isfinite(value + dummy.tolerance) || std::abs(value) < dummy.tolerance) return;
  if (std::find(dummies.begin(), dummies.end(), dummy) == dummies.end()) dummies.push_back(dummy);
  constexpr Index most_dummies = 64;
  limits::check(std::ssize(dummies), most_dummies, path + ": the different values of Dummy");
}

Contents open_edf(const Address& address, const ReadOptions&, Notices&) {
  const auto file = open_unpacked(address.path);
  std::optional<Layout> layout;
  std::vector<Range> frames;
  std::vector<DeclaredInvalid::Dummy> dummies;
  Index lost = 0;
  const Index lost_blocks = visit_blocks(*file, [&](const HeaderKeys& keys, const Block& block) {
    if (!layout) layout = block.layout;
    require_alike(*layout, block.layout, std::ssize(frames));
    add_dummy(keys, address.path, dummies);
    lost = add_frames(block, file->size(), frames);
  });
  if (!layout) throw Refused("{} ends before its first frame begins; copy it again", address.path);
  lost += lost_blocks;
  layout->shape.front() = std::ssize(frames) + lost;
  Contents contents = contents_of("EDF", std::make_shared<EdfArray>(*layout, std::move(frames)));
  contents.metadata.invalid.dummies = std::move(dummies);
  lose_last_frames(contents, lost, address.path);
  return contents;
}

std::vector<HeaderKeys> edf_header_keys(const std::string& path) {
  const auto file = open_unpacked(path);
  std::vector<HeaderKeys> headers;
  visit_blocks(*file, [&](const HeaderKeys& keys, const Block& block) {
    std::vector<Range> frames;
    add_frames(block, file->size(), frames);
    headers.insert(headers.end(), frames.size(), keys);
  });
  return headers;
}

bool is_edf(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  if (!trim(head.substr(0, 16)).starts_with('{')) return false;
  const std::string text = lower_case(head);
  return file.extension == ".edf" || text.find("dim_1") != std::string::npos ||
         text.find("edf_") != std::string::npos;
}

}  // namespace

Format edf_format() {
  return {.name = "EDF",
          .extensions = {".edf"},
          .recognises = is_edf,
          .open = open_edf,
          .comes_in_series = true,
          .can_be_compressed = true,
          .header_keys = edf_header_keys};
}

}  // namespace ringfold::io
