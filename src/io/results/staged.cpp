#include "io/results/staged.hpp"

#include <filesystem>

#include "base/error.hpp"

namespace ringfold::results {
namespace {

namespace fs = std::filesystem;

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

StagedOutput::StagedOutput(Destination destination) {
  while (destination.path.size() > 1 && destination.path.ends_with('/')) destination.path.pop_back();
  destination.may_be_folder = true;
  output_ = destination.path;
  folder_ = output_ + ".partial";
  try {
    check_destination(destination);
    make_directory(folder_);
    lock_ = File(folder_ + "/lock", File::Mode::open_or_create);
  } catch (const IoError& error) {
    throw Refused("cannot write {}: {}; choose a folder that you can write to", output_, error.what());
  }
  if (lock_.try_lock() == File::Lock::busy)
    throw Refused("another job is writing {}; wait for it, or choose another output", output_);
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
  sync_tree(path());
  // A rename replaces only a file, and only by a file.
  const bool aside = old && (old->is_directory || file_status(path()).value_or(FileStatus{}).is_directory);
  if (aside) rename_file(output_, folder_ + "/old");
  try {
    rename_file(path(), output_);
  } catch (const Error&) {
    if (aside) rename_file(folder_ + "/old", output_);
    throw;
  }
  sync_directory(directory_of(output_));
}

}  // namespace ringfold::results
