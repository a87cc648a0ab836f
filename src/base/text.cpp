#include "base/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace ringfold {
namespace {

std::string from_utf16(std::string saved) {
  std::string text(2 * saved.size(), 0);
  std::array<char*, 2> next{saved.data(), text.data()};
  std::array<std::size_t, 2> left{saved.size(), text.size()};
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &next[0], &left[0], &next[1], &left[1]);
  iconv_close(converter);
  if (left[0] > 1)
    throw Refused("the text is broken UTF-16 from byte {} on; save it again", saved.size() - left[0]);
  return text.substr(0, text.size() - left[1]);
}

std::string to_utf8(std::string_view saved) {
  if (saved.starts_with("\xFF\xFE") || saved.starts_with("\xFE\xFF")) return from_utf16(std::string(saved));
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

/// Letter case, and "_" for "-", are not worth an edit.
int fold(char letter) { return letter == '_' ? '-' : std::tolower(static_cast<unsigned char>(letter)); }

/// Levenshtein distance, with a swap of neighbours counted as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = fold(a[i - 1]) == fold(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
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
  if (const auto broken = attempt([&] { saved = clean_text(saved); }))
    throw Refused("{}: {}", path, broken->message);
  return saved;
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
  if (to_number(with_point))
    throw Refused("{}: {} has a decimal comma; write {}", std::string(what), in_quotes(trim(text)),
                  with_point);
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

std::vector<Index> parse_extents(std::string_view text, std::string_view what) {
  std::vector<Index> extents;
  for (const std::string& item : split(text, ',')) {
    if (extents.emplace_back(to_integer(item).value_or(0)) > 0) continue;
    throw Refused("{} {}: give positive whole numbers with commas between them, as in 20,30", what,
                  in_quotes(text));
  }
  return extents;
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

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  const bool round = seconds >= 10 || seconds == std::floor(seconds);
  return fmt::format("{:.{}f} s", seconds, round ? 0 : 2);
}

std::string size_text(Index bytes) {
  constexpr std::array<const char*, 7> units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, unit > 0 && value < 9.95 ? 1 : 0, units.at(unit));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix) {
  const std::string* nearest = nullptr;
  std::size_t fewest = word.size() / 3 + 1;
  for (const auto& candidate : candidates) {
    const bool abbreviated = word.size() >= 3 && candidate.starts_with(word);
    const std::size_t edits = abbreviated ? 1 : edit_distance(word, candidate);
    if (edits < fewest) {
      fewest = edits;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean {}{}?", prefix, *nearest) : "";
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string extents_text(std::span<const Index> extents, std::string_view separator) {
  std::string text;
  for (const Index extent : extents) text += fmt::format("{}{}", text.empty() ? "" : separator, extent);
  return text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,:/@%").find(letter) != std::string::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  return fmt::format("'{}'", join(split(text, '\''), "'\\''"));
}

std::string_view version() { return RINGFOLD_VERSION; }

}  // namespace ringfold
