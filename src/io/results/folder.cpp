#include "io/results/folder.hpp"

#include "base/error.hpp"
#include "base/file.hpp"

namespace ringfold::results {
namespace {

constexpr std::size_t run_digits = 16;
constexpr std::string_view skipped_ending = "-skipped.h5";

bool begins_with_run(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == run_digits;
}
bool is_unfinished(const std::string& name) {
  return begins_with_run(name) && name.substr(run_digits) == ".partial";
}
/// MPI-IO makes files of its own beside the one that it opens.
bool is_temporary(const std::string& name) {
  return begins_with_run(name) && (name.ends_with(".tmp") ||
                                   (name.substr(run_digits).starts_with(".partial") && !is_unfinished(name)));
}
bool is_subfile(const std::string& name) {
  return begins_with_run(name) && name[run_digits] == '-' && name.ends_with(".h5");
}

std::vector<std::string> names_in(const std::string& folder) {
  try {
    return list_directory(folder);
  } catch (const IoError& error) {
    if (error.code() == ENOENT || error.code() == ENOTDIR) return {};
    throw;
  }
}

}  // namespace

std::string hex_text(std::uint64_t value) { return fmt::format("{:0{}x}", value, run_digits); }

std::string subfile_name(const Target& target, int rank, Index number, bool skipped) {
  return fmt::format("{}-{}-{}-{}{}", target.run, target.attempt, rank, number,
                     skipped ? skipped_ending : ".h5");
}

std::string unfinished_run(const std::string& folder) {
  for (const std::string& name : names_in(folder)) {
    if (is_unfinished(name)) return name.substr(0, run_digits);
  }
  return {};
}

std::vector<std::string> list_subfiles(const Target& target, bool skipped) {
  std::vector<std::string> names = names_in(target.folder);
  std::erase_if(names, [&](const std::string& name) {
    return !is_subfile(name) || !name.starts_with(target.run) || name.ends_with(skipped_ending) != skipped;
  });
  return names;
}

std::set<std::string> runs_with_subfiles(const std::string& folder) {
  std::set<std::string> runs;
  for (const std::string& name : names_in(folder)) {
    if (is_subfile(name)) runs.insert(name.substr(0, run_digits));
  }
  return runs;
}

void clear_folder(const std::string& folder, const std::string& kept_run) {
  const std::vector<std::string> names = names_in(folder);
  // The unfinished result goes first: without it, subfiles that a kill leaves behind belong to no run.
  for (const std::string& name : names) {
    if (is_unfinished(name)) remove_file(fmt::format("{}/{}", folder, name));
  }
  for (const std::string& name : names) {
    if (is_temporary(name) || (is_subfile(name) && name.substr(0, run_digits) != kept_run)) {
      remove_file(fmt::format("{}/{}", folder, name));
    }
  }
}

}  // namespace ringfold::results
