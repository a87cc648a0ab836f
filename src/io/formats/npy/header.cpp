#include "io/formats/npy/header.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/parts/binary.hpp"

namespace ringfold::io {
namespace {

[[noreturn]] void garbled(const std::string& name, std::string_view key) {
  throw CorruptData("{}: the NPY header has no valid '{}'; the file is damaged, so save it again", name, key);
}

/// The dictionary from the key's value on.
std::string_view after_key(std::string_view dictionary, const std::string& key, const std::string& name) {
  for (const char quote : {'\'', '"'}) {
    const auto at = dictionary.find(quote + key + quote);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = trim(dictionary.substr(at + key.size() + 2));
    if (rest.starts_with(':')) return trim(rest.substr(1));
  }
  garbled(name, key);
}

std::string parse_descr(std::string_view value, const std::string& name) {
  if (value.starts_with('[')) return "";
  if (!value.starts_with('\'') && !value.starts_with('"')) garbled(name, "descr");
  const auto end = value.find(value.front(), 1);
  if (end == std::string_view::npos) garbled(name, "descr");
  return std::string(value.substr(1, end - 1));
}

std::vector<Index> parse_shape(std::string_view value, const std::string& name) {
  const auto end = value.find(')');
  constexpr std::size_t longest = 1024;
  if (!value.starts_with('(') || end > longest) garbled(name, "shape");
  std::vector<Index> shape;
  for (const std::string& item : split(value.substr(1, end - 1), ',')) {
    std::string_view digits = trim(item);
    if (digits.empty()) continue;
    if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2's long integers.
    const auto extent = to_integer(digits);
    if (!extent || *extent < 0) garbled(name, "shape");
    shape.push_back(*extent);
  }
  return shape;
}

}  // namespace

Index npy_header_bytes(ByteView prefix, const std::string& name) {
  if (std::ssize(prefix) < npy_prefix_bytes || !as_text(prefix).starts_with(npy_mark))
    throw CorruptData("{} does not start like an NPY file; it is cut short or damaged, so save it again",
                      name);
  const int version = load<std::uint8_t>(prefix, 6);
  if (version < 1 || version > 3)
    throw Refused("{} is of NPY version {}, and only 1 to 3 are known; save it as one of them", name,
                  version);
  const Index bytes =
      version == 1 ? 10 + Index{load<std::uint16_t>(prefix, 8)} : 12 + Index{load<std::uint32_t>(prefix, 8)};
  return limits::check(bytes, limits::header_bytes, name + ": the header's bytes");
}

NpyHeader parse_npy_header(ByteView header, const std::string& name) {
  const std::string_view text = as_text(header);
  const std::string_view order = after_key(text, "fortran_order", name);
  if (!order.starts_with("True") && !order.starts_with("False")) garbled(name, "fortran_order");
  return {parse_descr(after_key(text, "descr", name), name), order.starts_with("True"),
          parse_shape(after_key(text, "shape", name), name)};
}

}  // namespace ringfold::io
