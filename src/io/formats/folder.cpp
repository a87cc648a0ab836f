#include "io/formats/folder.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io {
namespace {

struct FilesOfFormat {
  std::vector<std::string> paths;
  std::string ending;  ///< Of the first.
  bool yields = true;
};

const Format* format_by_name(const std::string& name) {
  const std::string extension = extension_of(name);
  const auto found = std::find_if(formats().begin(), formats().end(), [&](const Format& format) {
    return std::count(format.extensions.begin(), format.extensions.end(), extension) > 0;
  });
  return found == formats().end() ? nullptr : &*found;
}

}  // namespace

std::string unpacked_name(const std::string& path) {
  const std::string extension = extension_of(path);
  const bool is_packed = (extension == ".gz" || extension == ".bz2") && !path.ends_with('/');
  return path.substr(0, path.size() - (is_packed ? extension.size() : 0));
}

std::vector<std::string> files_in(const std::string& folder, const ReadOptions& options) {
  const std::vector<std::string> names = list_directory(folder);
  std::map<std::string_view, FilesOfFormat> found;
  for (const std::string& name : names) {
    const std::string plain = unpacked_name(name);
    const Format* format = format_by_name(plain);
    if (name.starts_with('.') || format == nullptr || (!options.raw.empty() && format->name != "raw"))
      continue;
    // A file that was unpacked beside its compressed original is read once.
    if (plain != name && std::binary_search(names.begin(), names.end(), plain)) continue;
    FilesOfFormat& files = found[format->name];
    if (files.paths.empty()) files.ending = extension_of(plain) + name.substr(plain.size());
    files.paths.push_back(std::filesystem::path(folder) / name);
    files.yields = files.yields && (format->yields_in_folder || plain != name);
  }
  const auto yields = [](const auto& entry) { return entry.second.yields; };
  if (!std::all_of(found.begin(), found.end(), yields)) std::erase_if(found, yields);
  if (found.empty()) {
    throw Refused("the folder {} holds no {}; name the files, or a pattern", folder,
                  options.raw.empty() ? "file of a known format" : ".raw or .bin file");
  }
  std::vector<std::string> endings;
  endings.reserve(found.size());
  for (const auto& entry : found) endings.push_back(entry.second.ending);
  if (endings.size() > 1) {
    throw Refused("the folder {} holds {} files; choose with a quoted pattern, such as '{}{}'", folder,
                  join(endings, " and "), (std::filesystem::path(folder) / "*").string(), endings.front());
  }
  std::vector<std::string> paths = std::move(found.begin()->second.paths);
  std::sort(paths.begin(), paths.end(), natural_less);
  return paths;
}

}  // namespace ringfold::io
