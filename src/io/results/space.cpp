#include "io/results/space.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "io/results/folder.hpp"

namespace ringfold::results {
namespace {

/// Empty where the file system does not say, as some that live in user space do not.
std::optional<Index> free_bytes(const std::string& folder) {
  struct statvfs disk {};
  if (::statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  return static_cast<Index>(std::min<double>(1e18, static_cast<double>(disk.f_bavail) * disk.f_frsize));
}

/// What earlier work holds, and the job will either keep or free. The files are sparse, so their sizes say
/// nothing. An old result does not count, since it stays until the new one is whole.
Index bytes_in_hand(const std::string& folder, OutputState state) {
  const std::string run = unfinished_run(folder);
  if (!file_exists(folder) || (run.empty() && state != OutputState::unfinished)) return 0;
  Index bytes = 0;
  for (const std::string& name : list_directory(folder)) {
    struct stat found {};
    if (name.starts_with(run) && ::stat(fmt::format("{}/{}", folder, name).c_str(), &found) == 0)
      bytes += found.st_blocks * 512;
  }
  return bytes;
}

}  // namespace

void check_space(const std::string& path, const Description& description, WriteMode mode, OutputState state,
                 const Observer& observer) {
  const std::string parts = folder_of(path);
  const std::optional<Index> free = free_bytes(file_exists(parts) ? parts : directory_of(path));
  if (state == OutputState::finished || !free) return;
  Target target;
  target.rows = description.rows;
  target.row_bytes = description.layout.row_bytes;
  const Index whole = target.rows * target.row_bytes;
  // A small result is on the disk twice at its end. Of a large one, only the subfiles that are being merged
  // are.
  const Index copied = mode != WriteMode::subfiles ? 0 : target.is_small() ? whole : whole / 8;
  const bool keeps_subfiles = state == OutputState::outgrown && mode == WriteMode::virtual_dataset;
  const Index needed = whole + (target.is_small() ? copied : 0) -
                       bytes_in_hand(parts, keeps_subfiles ? OutputState::unfinished : state);
  if (needed > *free) {
    throw Refused(
        "not enough space for {}: it needs {}{}, and {} is free; free another {}, choose another folder, or "
        "use "
        "fewer bins or frames",
        path, size_text(needed), state == OutputState::unfinished ? " more" : "", size_text(*free),
        size_text(needed - *free));
  }
  if (!target.is_small() && needed + copied > *free) {
    observer.notice(fmt::format(
        "{} needs {} of the {} that is free, and its merge up to {} more; make room before the run ends",
        path, size_text(needed), size_text(*free), size_text(copied)));
  }
}

}  // namespace ringfold::results
