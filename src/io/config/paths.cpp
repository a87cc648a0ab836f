#include "io/config/paths.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::config {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// silx writes blanks and other special characters as %20 and the like.
std::string unescaped(const std::string& text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned code = 0;
    const char* const digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(code) : text[i];
    i += is_escape ? 2 : 0;
  }
  return plain;
}

/// "silx:///a/b.h5?path=/data&slice=1" becomes "/a/b.h5::/data[1]".
std::string without_scheme(std::string spec) {
  for (const std::string_view scheme : {"fabio:", "silx:", "file:"}) {
    if (!spec.starts_with(scheme) || spec.compare(scheme.size(), 1, ":") == 0) continue;
    spec.erase(0, scheme.size() + (spec.compare(scheme.size(), 3, "///") == 0 ? 2 : 0));
    const auto mark = std::min(spec.find('?'), spec.find("::"));
    if (mark == std::string::npos) return spec;
    std::string dataset;
    std::string slice;
    for (const std::string& item : split(spec.substr(mark + (spec[mark] == '?' ? 1 : 2)), '&')) {
      if (item.starts_with("slice=")) {
        slice = fmt::format("[{}]", unescaped(item.substr(6)));
      } else {
        dataset = item.starts_with("path=") ? unescaped(item.substr(5)) : item;
      }
    }
    return fmt::format("{}::{}{}", spec.substr(0, mark), dataset, slice);
  }
  return spec;
}

}  // namespace

std::string file_part(const std::string& spec) { return spec.substr(0, spec.find("::")); }

std::string absolute_spec(const std::string& spec) {
  const std::string file = file_part(spec);
  if (file.empty()) return spec;
  const bool is_list = file.starts_with('@') && file.size() > 1 && !is_there(file);
  return fmt::format("{}{}{}", is_list ? "@" : "", fs::absolute(file.substr(is_list ? 1 : 0)).string(),
                     spec.substr(file.size()));
}

std::string locate(const std::string& spec, const std::string& named_in, const std::string& what,
                   Notices& notices) {
  std::string plain = without_scheme(std::string(trim(spec)));
  std::string file = file_part(plain);
  const std::string dataset = plain.substr(file.size());
  if (file.empty()) throw Refused("{}: {} names no file; write FILE::/dataset", what, in_quotes(spec));
  // A pattern or a list of files is expanded, and checked, when it is read.
  if (file.starts_with("@/")) return plain;
  const fs::path folder = fs::absolute(named_in).parent_path();
  if (is_there(folder / file) || file.find('*') != std::string::npos)
    return (folder / file).string() + dataset;

  std::replace(file.begin(), file.end(), '\\', '/');
  for (const fs::path& other : {folder / file, folder / fs::path(file).filename(), fs::absolute(file)}) {
    if (!other.has_filename() || !is_there(other)) continue;
    notices.push_back(
        fmt::format("{}: {} is not there; using {}", what, in_quotes(file_part(plain)), other.string()));
    return other.string() + dataset;
  }
  throw Refused("{}: {} is missing; correct the path, or put the file in {}", what,
                in_quotes(file_part(plain)), folder.string());
}

}  // namespace ringfold::config
