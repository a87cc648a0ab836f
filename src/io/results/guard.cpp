#include "io/results/guard.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "io/formats/inputs.hpp"
#include "io/h5/read.hpp"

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

bool reads(const std::string& input, const FileStatus& output) {
  const io::Address address = io::parse_address(input);
  bool found = false;
  attempt([&] {
    found = lies_in(address.path, output);
    if (!found && !address.dataset.empty())
      found = lies_in(h5::file_of(h5::open(h5::open_file(address.path), address.dataset)), output);
  });
  return found;
}

/// A result, a file of `reduce`, or a result that was exported to HyperSpy; `convert` names an axis "column".
bool is_our_own(hid_t file) {
  const h5::Handle signal = h5::try_open(file, "/Experiments/signal");
  if (!signal.valid())
    return h5::string_attribute(file, "creator") == "ringfold" ||
           h5::number_attribute(file, "ringfold_reduce_version");
  const auto names = h5::children(signal);
  return std::none_of(names.begin(), names.end(), [&](const std::string& name) {
    return h5::string_attribute(h5::open(signal, name), "name") == "column";
  });
}

/// Whether we would know where its frames are does not matter: any image counts, and any link to another
/// file.
bool has_images(hid_t file) {
  const auto stop_at_image = [](hid_t group, const char* name, const H5L_info_t* link, void*) -> herr_t {
    if (link->type != H5L_TYPE_HARD) return link->type == H5L_TYPE_EXTERNAL ? 1 : 0;
    const h5::Handle object = h5::try_open(group, name);
    return h5::is_dataset(object) && H5Sget_simple_extent_ndims(h5::Handle(H5Dget_space(object))) >= 2 ? 1
                                                                                                       : 0;
  };
  return H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, stop_at_image, nullptr) > 0;
}

bool holds_frames(const std::string& path, const std::string& raw) {
  const io::Format* format = nullptr;
  if (attempt([&] { format = &io::format_of(path, {}); })) {
    io::ReadOptions options;
    options.raw = raw;
    Notices unheard;
    return !raw.empty() && !attempt([&] { io::open_input({path}, options, unheard); });
  }
  bool found = false;
  if (format->name == "HDF5") {
    attempt([&] {
      const h5::Handle file = h5::open_file(path);
      found = !is_our_own(file) && has_images(file);
    });
    return found;
  }
  // An export to NPZ or Zarr has the arrays of a result.
  if (file_status(path).value_or(FileStatus{}).is_directory) return !file_exists(path + "/I");
  std::string start(64, 0);
  File(path).read_some(0, std::as_writable_bytes(std::span(start)));
  return !start.starts_with("PK") || start.compare(30, 5, "I.npy") != 0;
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
    if (reads(input, *old))
      throw Refused("{} is also an input ({}), so it is never replaced; choose another name", path, input);
  }
  if (!old->is_regular && !(destination.may_be_folder && is_zarr(path)))
    throw Refused("{} is not a regular file, so it is never replaced; give the name of a file", path);
  if (!destination.holds_frames && holds_frames(path, destination.raw))
    throw Refused(
        "{} holds detector frames or other images, so it is never replaced; choose another name, or remove "
        "it yourself",
        path);
  if (!destination.overwrite)
    throw Refused("{} exists already; add --overwrite to replace it, or choose another name", path);
}

}  // namespace ringfold::results
