#include "io/results/staged.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "io/results/takeover.hpp"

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

StagedOutput::StagedOutput(Destination destination, bool resume, const Observer& observer) {
  while (destination.path.size() > 1 && destination.path.ends_with('/')) destination.path.pop_back();
  destination.may_be_folder = true;
  output_ = destination.path;
  folder_ = output_ + ".partial";
  try {
    check_destination(destination);
    clear_dead_lock_in(folder_, output_, resume, observer);
    lock_.emplace(output_, folder_);
  } catch (const IoError& error) {
    throw Refused("cannot write {}: {}; choose a folder that you can write to", output_, error.what());
  }
  lock_->note_state("running");
  clear(folder_);
}

StagedOutput::~StagedOutput() {
  if (lock_->is_held()) clear(folder_);
}

void StagedOutput::commit() {
  const auto old = file_status(output_);
  sync_tree(path());
  lock_->expect_held();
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
