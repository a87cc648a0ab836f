#include "io/formats/images/edf_header.hpp"

#include "base/limits.hpp"
#include "io/formats/parts/binary.hpp"

namespace ringfold::io {

std::optional<std::string> read_edf_header(const InputFile& file, Index offset) {
  constexpr std::string_view blanks{" \t\r\n\0", 5};
  for (Index size = 2048;; size *= 4) {
    Bytes bytes(size);
    bytes.resize(file.read_some(offset, bytes));
    const std::string_view text = as_text(bytes);
    const bool is_all = std::ssize(bytes) < size;
    const auto start = text.find_first_not_of(blanks);
    if (start == std::string_view::npos && is_all) return "";
    if (start != std::string_view::npos && text[start] != '{') {
      throw Refused(
          "{}: no EDF header starts at byte {}, where the frame before it ends; the file is damaged",
          file.path(), offset);
    }
    for (auto end = text.find('}'); end != std::string_view::npos; end = text.find('}', end + 1)) {
      for (const std::string_view closing : {"}\n", "}\r\n"}) {
        if (text.substr(end).starts_with(closing)) return std::string(text.substr(0, end + closing.size()));
      }
    }
    if (is_all) return std::nullopt;
    limits::check(size, limits::header_bytes / 4, file.path() + ": the header's bytes");
  }
}

HeaderKeys edf_keys(std::string_view header, const std::string& path) {
  return {header.substr(header.find('{') + 1), ";\n", '=', path};
}

}  // namespace ringfold::io
