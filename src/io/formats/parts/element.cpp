#include "io/formats/parts/element.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::io {
namespace {

constexpr std::array all_types{PixelType::u8,  PixelType::i8,  PixelType::u16, PixelType::i16,
                               PixelType::u32, PixelType::i32, PixelType::u64, PixelType::i64,
                               PixelType::f32, PixelType::f64};

std::optional<PixelType> find_type(char kind, Index bits) {
  if (kind == 'b' && bits == 8) return PixelType::u8;
  for (const PixelType type : all_types) {
    if (name_of(type).front() == kind && 8 * size_of(type) == bits) return type;
  }
  return std::nullopt;
}

constexpr std::string_view known_types = "use integers of 8 to 64 bits, float32 or float64";

}  // namespace

codec::Chain Element::chain() const {
  if (!big_endian || size_of(type) == 1) return {};
  return {{codec::Kind::byte_swap, size_of(type)}};
}

PixelType pixel_type(char kind, Index bits, const std::string& what) {
  if (const auto type = find_type(kind, bits)) return *type;
  throw Refused("{}: {}-bit {}pixels cannot be read; {}", what, bits, kind == 'f' ? "floating-point " : "",
                known_types);
}

Element parse_numpy_type(std::string_view text, const std::string& what) {
  const bool big_endian = text.starts_with('>');
  const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code == "bool") return {PixelType::u8};
  for (const PixelType type : all_types) {
    if (code == name_of(type)) return {type, big_endian};
  }
  if (code.size() == 2) {
    if (const auto type = find_type(code[0], 8 * (code[1] - '0'))) return {*type, big_endian};
  }
  if (code.starts_with('O'))
    throw Refused("{} holds pickled Python objects, which are never loaded; save a numeric array", what);
  throw Refused("{}: pixels of type {} cannot be read; {}, such as '<u2'", what, in_quotes(text),
                known_types);
}

}  // namespace ringfold::io
