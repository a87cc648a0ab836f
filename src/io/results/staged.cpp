#include "io/results/staged.hpp"

#include <filesystem>

#include "base/error.hpp"

namespace ringfold::results {
namespace {

namespace fs = std::filesystem;

bool is_zarr(const std::string& folder) {
  return file_exists(folder + "/.zarray") || file_exists(folder + "/.zgroup") ||
         file_exists(folder + "/zarr.json");
}

/// Whether `path`, or for a folder of Zarr's any folder above it, is `output`.
bool lies_in(const std::string& path, const FileStatus& output) {
  std::error_code ignored;
  for (fs::path at = output.is_directory ? fs::weakly_canonical(path, ignored) : fs::path(path);
       at.has_relative_path(); at = at.parent_path()) {
    if (const auto status = file_status(at); status && status->same_file(output)) return true;
    if (!output.is_directory) break;
  }
  return false;
}

void check_replaceable(const std::string& output, bool overwrite, const std::vector<std::string>& inputs) {
  const auto old = file_status(output);
  if (!old) return;
  for (const std::string& input : inputs) {
    if (lies_in(input, *old)) throw Refused("{} is also an input; choose another output", output);
  }
  if (old->is_directory ? !is_zarr(output) : !old->is_regular) {
    throw Refused("{} is neither a file nor a Zarr folder, so it is never replaced; choose another output",
                  output);
  }
  if (!overwrite) throw Refused("{} exists; add --overwrite to replace it, or choose another output", output);
}

void sync_tree(const std::string& path) {
  if (!file_status(path).value_or(FileStatus{}).is_directory) return File(path, File::Mode::update).sync();
  for (const std::string& name : list_directory(path)) sync_tree(fmt::format("{}/{}", path, name));
  sync_directory(path);
}

void clear(const std::string& folder) {
  std::error_code ignored;
  fs::remove_all(folder + "/new", ignored);
  fs::remove_all(folder + "/old", ignored);
}

}  // namespace

StagedOutput::StagedOutput(std::string output, bool overwrite, const std::vector<std::string>& inputs)
    : output_(std::move(output)) {
  while (output_.size() > 1 && output_.ends_with('/')) output_.pop_back();
  if (output_.empty()) throw Refused("the output has no name; give one with -o");
  folder_ = output_ + ".partial";
  try {
    check_replaceable(output_, overwrite, inputs);
    make_directory(folder_);
    lock_ = File(folder_ + "/lock", File::Mode::open_or_create);
  } catch (const IoError& error) {
    throw Refused("cannot write {}: {}; choose a folder that you can write to", output_, error.what());
  }
  if (lock_.try_lock() == File::Lock::busy) {
    throw Refused("another job is writing {}; wait for it, or choose another output", output_);
  }
  clear(folder_);
}

StagedOutput::~StagedOutput() {
  clear(folder_);
  std::error_code ignored;
  fs::remove(folder_ + "/lock", ignored);
  lock_ = File();  // On NFS, a file that is still open keeps its folder from being removed.
  fs::remove(folder_, ignored);
}

void StagedOutput::commit() {
  const auto old = file_status(output_);
  if (old) sync_tree(path());
  // A rename replaces only a file, and only by a file.
  const bool aside = old && (old->is_directory || file_status(path()).value_or(FileStatus{}).is_directory);
  if (aside) rename_file(output_, folder_ + "/old");
  try {
    rename_file(path(), output_);
  } catch (const Error&) {
    if (aside) rename_file(folder_ + "/old", output_);
    throw;
  }
}

}  // namespace ringfold::results
