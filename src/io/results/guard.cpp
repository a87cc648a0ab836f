#include "io/results/guard.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/file.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::results {
namespace {

bool is_zarr(const std::string& folder) {
  return file_exists(folder + "/.zarray") || file_exists(folder + "/.zgroup") ||
         file_exists(folder + "/zarr.json");
}

/// Whether `path`, or for a folder any folder above it, is `output`.
bool lies_in(const std::string& path, const FileStatus& output) {
  std::error_code ignored;
  for (auto at = output.is_directory ? std::filesystem::weakly_canonical(path, ignored)
                                     : std::filesystem::path(path);
       at.has_relative_path(); at = at.parent_path()) {
    if (const auto status = file_status(at); status && status->same_file(output)) return true;
    if (!output.is_directory) break;
  }
  return false;
}

}  // namespace

void check_destination(const Destination& destination) {
  const std::string& path = destination.path;
  if (path.empty()) throw Refused("name the output with -o FILE");
  const std::string folder = directory_of(path);
  if (!file_status(folder).value_or(FileStatus{}).is_directory)
    throw Refused("cannot write {}: there is no folder {}; create it first", path, folder);
  const std::optional<FileStatus> old = file_status(path);
  if (!old && ::access(folder.c_str(), W_OK) != 0)
    throw Refused("cannot write {}: the folder {} is not writable; choose another", path, folder);
  if (!old) return;
  for (const std::string& input : destination.inputs) {
    if (lies_in(io::parse_address(input).path, *old))
      throw Refused("{} is also an input ({}), so it is never replaced; choose another name", path, input);
  }
  if (!old->is_regular && !(destination.may_be_folder && is_zarr(path)))
    throw Refused("{} is not a regular file, so it is never replaced; give the name of a file", path);
  if (!destination.overwrite)
    throw Refused("{} exists already; add --overwrite to replace it, or choose another name", path);
}

}  // namespace ringfold::results
