#include "io/config/paths.hpp"

#include <algorithm>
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

/// "silx:///a/b.h5?path=/data" becomes "/a/b.h5::/data".
std::string without_scheme(std::string spec) {
  for (const std::string_view scheme : {"fabio:", "silx:", "file:"}) {
    if (!spec.starts_with(scheme) || spec.compare(scheme.size(), 1, ":") == 0) continue;
    spec.erase(0, scheme.size() + (spec.compare(scheme.size(), 3, "///") == 0 ? 2 : 0));
    for (const std::string_view query : {"?path=", "?"}) {
      const auto at = spec.find(query);
      if (at != std::string::npos)
        return fmt::format("{}::{}", spec.substr(0, at), spec.substr(at + query.size()));
    }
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
