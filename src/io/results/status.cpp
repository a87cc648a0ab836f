#include "io/results/status.hpp"

#include "io/results/existing.hpp"
#include "io/results/folder.hpp"
#include "io/results/row_set.hpp"
#include "io/results/unfinished.hpp"

namespace ringfold::results {
namespace {

void add_flagged_rows(const Target& target, bool skipped, RowSet& done, RunStatus& status) {
  for (const std::string& name : list_subfiles(target, skipped)) {
    const std::optional<Subfile> subfile = Subfile::open(target, name);
    if (!subfile) {
      if (file_exists(fmt::format("{}/{}", target.folder, name))) ++status.damaged_subfiles;
      continue;
    }
    for (const Record& record : subfile->records()) {
      if (record.flag == Record::success) done.add(record.row);
    }
  }
}

void count_rows(const Target& target, RunStatus& status) {
  RowSet done(target.rows);
  // Subfiles first: the rows of one that a merge deletes meanwhile are then found in the result.
  add_flagged_rows(target, false, done, status);
  if (target.mode != WriteMode::virtual_dataset) {
    const auto statuses = UnfinishedResult(target, File::Mode::read).statuses({0, target.rows});
    for (Index row = 0; row < target.rows; ++row) {
      if (statuses[row] == RowStatus::good) done.add(row);
    }
  }
  const Index good = done.count();
  add_flagged_rows(target, true, done, status);
  status.rows = target.rows;
  status.open_ended = target.open_ended;
  status.done = done.count();
  status.skipped = done.count() - good;
}

std::string state_of(const LockState& lock) {
  const std::string& said = lock.note.state;
  if (lock.held) return said == "merging" ? said : "running";
  return said == "stopped" || said == "failed" ? said : "killed";
}

RunStatus look_once(const std::string& path) {
  const LockState lock = read_lock(path);
  const Found found = look_at(path);
  RunStatus status;
  status.job = lock.note;
  status.state = state_of(lock);
  if (found.unfinished) {
    count_rows(found.unfinished->target, status);
  } else if (found.published && found.unfinished_run.empty()) {
    status = {found.counts.pending > 0 ? "damaged" : "finished",
              found.published->target.rows,
              found.counts.good + found.counts.skipped,
              found.counts.skipped,
              0,
              {}};
  } else if (!found.unfinished_run.empty()) {
    status.state = "damaged";
  } else if (!lock.held) {
    if (found.file_exists) throw Refused("{} is not a result of ringfold, or is damaged", path);
    throw Refused("there is no result or unfinished run named {}; give the name that -o had", path);
  }
  return status;
}

}  // namespace

RunStatus run_status(const std::string& path) {
  try {
    return look_once(path);
  } catch (const IoError& error) {
    if (error.code() != ENOENT) throw;
    return look_once(path);  // The job finished while we looked.
  }
}

}  // namespace ringfold::results
