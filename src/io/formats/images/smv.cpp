// SMV, as ADSC's detectors write it, and Rigaku's d*TREK, which extends it: a text header that states its own
// length, and plain pixels.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/element.hpp"
#include "io/formats/parts/wrapped_array.hpp"

namespace ringfold::io {
namespace {

HeaderKeys read_smv_keys(const InputFile& file) {
  const auto keys_in = [&](Index size) {
    const Bytes bytes = file.read(0, size);
    const std::string_view text = as_text(bytes).substr(std::min<Index>(size, 1));
    return HeaderKeys(text.substr(0, text.find("\n}")), ";\n", '=', file.path());
  };
  const Index size = keys_in(std::min<Index>(file.size(), 512)).count("HEADER_BYTES");
  return keys_in(limits::check(size, limits::header_bytes, file.path() + ": the header's bytes"));
}

PixelType smv_type(const HeaderKeys& keys, const std::string& path) {
  using enum PixelType;
  // d*TREK's names, then SMV's. There, "mad" is a name of the usual type.
  static const std::map<std::string, PixelType> types{
      {"signed char", i8},   {"unsigned char", u8},      {"short int", i16},  {"unsigned short int", u16},
      {"long int", i32},     {"unsigned long int", u32}, {"float ieee", f32}, {"unsigned_char", u8},
      {"signed_short", i16}, {"unsigned_short", u16},    {"mad", u16},        {"signed_long", i32},
      {"long_integer", i32}, {"unsigned_long", u32},     {"float", f32}};
  const std::string name = keys.find("Data_type").value_or(keys.find("TYPE").value_or("unsigned_short"));
  if (const auto found = types.find(lower_case(name)); found != types.end()) return found->second;
  throw Refused("{}: SMV pixels of type {} cannot be read; save them as EDF or TIFF", path, in_quotes(name));
}

bool smv_is_big_endian(const HeaderKeys& keys, const std::string& path, Notices& notices) {
  const std::string order = lower_case(keys.find("BYTE_ORDER").value_or(""));
  if (order.empty()) notices.push_back(fmt::format("{} has no BYTE_ORDER; taking little_endian", path));
  if (order.empty() || order.starts_with("little")) return false;
  if (order.starts_with("big")) return true;
  throw Refused("{}: BYTE_ORDER is {}, not little_endian or big_endian; mend the header", path,
                in_quotes(order));
}

/// An R-AXIS plate stores a count above 32767 divided by `ratio`, and with the top bit set.
Coding raxis_coding(Index ratio) {
  constexpr double top_bit = 32768;
  return {"R-AXIS ratio", PixelType::i32, [ratio](double stored) {
            return stored < top_bit ? stored : (stored - top_bit) * static_cast<double>(ratio);
          }};
}

Contents open_smv(const Address& address, const ReadOptions&, Notices& notices) {
  const std::string& path = address.path;
  const auto file = open_unpacked(path);
  const HeaderKeys keys = read_smv_keys(*file);
  if (const std::string packing = keys.find("COMPRESSION").value_or("none"); lower_case(packing) != "none") {
    throw Refused("{}: the d*TREK compression {} cannot be read; save it uncompressed", path,
                  in_quotes(packing));
  }
  const Index axes = keys.count_or("DIM", 2);
  if (axes != 2 && axes != 3)
    throw Refused("{} has DIM={}, so it holds no frames; check the file", path, axes);
  const Layout layout = frames_layout(path, axes == 3 ? keys.count("SIZE3") : 1,
                                      {keys.count("SIZE2"), keys.count("SIZE1")}, smv_type(keys, path));
  layout.validate();

  const Index start = keys.count("HEADER_BYTES");
  const Index bitmap_bytes = keys.count_or("BitmapSize", 0);
  const Index surplus = file->size() - start - layout.frames() * layout.frame_bytes() - bitmap_bytes;
  constexpr Index block_bytes = 512;  // Some writers fill the last one.
  if (surplus >= std::max(block_bytes, layout.frame_shape().pixels())) {
    throw Refused(
        "{} has {} bytes more than its {} {} pixels need; mend the header, or describe it with --raw", path,
        surplus, layout.frame_shape().text(), name_of(layout.type));
  }
  if (bitmap_bytes > 0)
    notices.push_back(
        fmt::format("the bitmap of bad pixels in {} is not applied; give one with --mask", path));

  const Index ratio = keys.count_or("RAXIS_COMPRESSION_RATIO", 0);
  const bool is_raxis = ratio > 0 && size_of(layout.type) == 2;
  std::shared_ptr<Array> array =
      std::make_shared<StridedArray>(Address{path}, layout.shape, is_raxis ? PixelType::u16 : layout.type,
                                     smv_is_big_endian(keys, path, notices), start, layout.frame_bytes());
  if (is_raxis) array = decoded_array(array, raxis_coding(ratio));
  Contents contents = contents_of(keys.find("Data_type") ? "d*TREK" : "SMV", std::move(array));
  lose_last_frames(contents, layout.frames() - (file->size() - start) / layout.frame_bytes(), path);
  return contents;
}

bool is_smv(const Candidate& file) {
  const std::string_view head = as_text(file.head).substr(0, 32);
  return head.starts_with('{') && trim(head.substr(1)).starts_with("HEADER_BYTES");
}

}  // namespace

Format smv_format() {
  return {.name = "SMV or d*TREK",
          .extensions = {".img", ".smv"},
          .recognises = is_smv,
          .open = open_smv,
          .comes_in_series = true,
          .yields_in_folder = true,
          .can_be_compressed = true,
          .header_keys = [](const std::string& path) {
            return std::vector{read_smv_keys(*open_unpacked(path))};
          }};
}

}  // namespace ringfold::io
