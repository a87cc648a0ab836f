#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/file.hpp"

namespace ringfold {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (int k = tail - 1; k >= 0; --k) text += static_cast<char>(0x80 | ((code >> (6 * k)) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first * 256U + second : second * 256U + first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(text, code);
  }
  return text;
}

std::string to_utf8(std::string_view saved) {
  if (saved.starts_with("\xFF\xFE")) return from_utf16(saved.substr(2), false);
  if (saved.starts_with("\xFE\xFF")) return from_utf16(saved.substr(2), true);
  return std::string(saved.starts_with("\xEF\xBB\xBF") ? saved.substr(3) : saved);
}

template <class T>
std::optional<T> whole_text_as(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace

std::string clean_text(std::string_view saved) {
  const std::string text = to_utf8(saved);
  std::string clean;
  clean.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r') {
      clean += text[at];
    } else if (text[at + 1] != '\n') {
      clean += '\n';
    }
  }
  return clean;
}

std::string read_text_file(const std::string& path, Index max_bytes) {
  std::string saved;
  try {
    const File file(path);
    if (file.size() > max_bytes) {
      throw Failed(
          "{}: {} bytes is too long for this kind of text file (at most {}); check that it is the right file",
          path, file.size(), max_bytes);
    }
    saved.resize(file.size());
    file.read(0, std::as_writable_bytes(std::span(saved)));
  } catch (const IoError& error) {
    throw Refused("{}; check the path and its permissions", error.what());
  } catch (const Error& error) {
    throw Refused(error.what());
  }
  return clean_text(saved);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\r\v\f";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.emplace_back(text);
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::optional<double> to_number(std::string_view text) { return whole_text_as<double>(text); }
std::optional<Index> to_integer(std::string_view text) { return whole_text_as<Index>(text); }

double parse_number(std::string_view text, std::string_view what) {
  if (const auto value = to_number(text)) return *value;
  std::string with_point(trim(text));
  std::replace(with_point.begin(), with_point.end(), ',', '.');
  if (to_number(with_point)) {
    throw Refused("{}: {} has a decimal comma; write {}", std::string(what), in_quotes(trim(text)),
                  with_point);
  }
  throw Refused("{}: expected a number, found {}", std::string(what), in_quotes(trim(text)));
}

Index parse_integer(std::string_view text, std::string_view what) {
  if (const auto value = to_integer(text)) return *value;
  // pandas and spreadsheets write 1000.0 in a column that has an empty cell. 1.000 may be a thousand.
  if (const std::string_view word = trim(text); word.ends_with(".0")) {
    if (const auto value = to_integer(word.substr(0, word.size() - 2))) return *value;
  }
  throw Refused("{}: expected a whole number, found {}", std::string(what), in_quotes(trim(text)));
}

std::string number_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  std::string shown(text.substr(0, longest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char letter) { return letter < 0x20 || letter == 0x7F; }, '?');
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

}  // namespace ringfold
