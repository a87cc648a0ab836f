#include "io/results/output.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "io/results/disk_full.hpp"
#include "io/results/existing.hpp"
#include "io/results/folder.hpp"
#include "io/results/grid.hpp"
#include "io/results/lock.hpp"
#include "io/results/nexus.hpp"
#include "io/results/row_set.hpp"
#include "io/results/unfinished.hpp"
#include "io/results/virtual_result.hpp"

namespace ringfold::results {
namespace {

std::string new_attempt() { return hex_text(std::random_device{}()).substr(8); }

/// A finished result is not locked unless it has a folder to tidy, so it may lie where nothing can be
/// written.
bool may_need_lock(const std::string& path, bool resume) {
  return !resume || !file_exists(path) || file_exists(folder_of(path));
}

}  // namespace

struct Output::State {
  std::string path;
  mutable std::optional<OutputLock> lock;
  Target target;
  std::string run_in_use;          ///< By the file now at the path, which this job must leave readable.
  bool path_is_free = false;       ///< Nothing lies there but, at most, an earlier view of this same run.
  std::optional<Summary> summary;  ///< Once the result is whole.
  bool leave_no_trace = false;
  bool may_have_grid = true;
  Index arithmetic_version = 1;

  std::vector<Part> parts;
  std::set<std::pair<std::string, Index>> checked_parts;
  RowSet done;  ///< Sound, in a subfile or in the unfinished result.
  RowSet safe;  ///< Sound, and needing no merge.
  std::vector<std::string> merging;

  bool is_virtual() const { return target.mode == WriteMode::virtual_dataset; }

  void adopt(const Found& found, Target adopted) {
    target = std::move(adopted);
    target.attempt = new_attempt();
    target.owner_host = host_name();
    run_in_use = found.run_in_use();
    path_is_free = !found.file_exists || run_in_use == target.run;
    done = safe = RowSet(target.rows);
    lock->note_state("running");
  }

  void take_as_finished(const Found& found) {
    summary = {found.counts.good + found.counts.skipped, found.counts.skipped};
    if (lock) clear_folder(folder_of(path), found.run_in_use());
  }

  void lay_out(const Description& description, NamedTexts identity) {
    const std::string temporary = target.unfinished_path() + ".tmp";
    may_have_grid = !description.scan.cells.empty();
    StoredRun run{target, std::move(identity), arithmetic_version};
    try {
      lay_out_result(temporary, description, run);
      rename_file(temporary, target.unfinished_path());
    } catch (const Error&) {
      remove_file(temporary);
      throw;
    }
    target = std::move(run.target);
  }

  /// MPI-IO may hide a full disk, or hang on one, so find out before it starts.
  void take_space(bool is_new) const {
    try {
      File(target.unfinished_path(), File::Mode::update).allocate();
    } catch (const IoError&) {
      if (is_new) remove_file(target.unfinished_path());  // It may now hold all the space that there was.
      throw;
    }
  }

  void list_parts() {
    const Index step = std::max<Index>(1, (Index{256} << 20) / target.row_bytes);
    for (Index first = 0; first < target.rows && !is_virtual(); first += step)
      parts.push_back({"", {first, std::min(target.rows, first + step)}});
    for (const std::string& name : list_subfiles(target, false)) parts.push_back({name, {}});
  }

  void add_checked(const Part& part, std::span<const Range> rows) {
    checked_parts.emplace(part.subfile, part.rows.begin);
    done.add(rows);
    if (part.subfile.empty()) safe.add(rows);
  }

  void check_remaining_parts(bool subfiles_too) {
    for (const Part& part : parts) {
      if (checked_parts.contains({part.subfile, part.rows.begin})) continue;
      if (subfiles_too || part.subfile.empty()) add_checked(part, check_part(target, part));
      lock->note_progress();
    }
  }

  /// Adds the rows of bad frames, where no rank has made a good one. Returns how many there are.
  Index merge_skipped() {
    const Index before = safe.count();
    for (const std::string& name : list_subfiles(target, true)) {
      std::optional<Subfile> subfile = Subfile::open(target, name);
      if (!subfile) continue;
      std::optional<UnfinishedResult> result;
      if (!is_virtual()) result.emplace(target, File::Mode::update);
      subfile->clear_flags(subfile->visit_sound_rows([&](auto records, const RowBlock& block, Index first) {
        for (Index index = 0; index < std::ssize(records); ++index) {
          if (safe.add(records[index].row) && result)
            result->store(records.subspan(index, 1), block, first + index);
        }
      }));
      if (result) result->commit();
      if (!result) subfile->sync();
      merging.push_back(name);
    }
    return safe.count() - before;
  }

  void publish(const std::string& source) const {
    if (may_have_grid) fill_grids(source, directory_of(path), [&] { lock->note_progress(); });
    File file(source, File::Mode::update);
    file.sync();
    file.close();
    lock->expect_held();
    rename_file(source, path);
    sync_directory(directory_of(path));
  }

  void publish_view(const std::vector<std::string>& subfiles) const {
    const std::string temporary = fmt::format("{}/{}.view.tmp", target.folder, target.run);
    write_virtual_result(target, subfiles, temporary);
    sync_directory(target.folder);
    publish(temporary);
  }

  [[noreturn]] void fail_for_missing_rows() const {
    if (is_virtual() && path_is_free) publish_view(merging);
    throw Failed(
        "{} is not finished: {} of {} frames are missing or damaged ({}); run the integrate command again "
        "with --resume",
        path, target.rows - safe.count(), target.rows, rows_text(safe.missing()));
  }
};

Output::Output(const std::string& path, const Description& description, const OpenOptions& options)
    : state_(std::make_unique<State>()) {
  using Action = Decision::Action;
  State& state = *state_;
  state.path = path;
  check_description(description);
  check_output_path(path, options);
  with_space_advice([&] {
    if (may_need_lock(path, options.resume)) state.lock.emplace(path);
    Found found = look_at(path);
    Decision decision = decide(path, found, description, options);
    if (decision.action != Action::nothing && !state.lock) {
      state.lock.emplace(path);
      found = look_at(path);
      decision = decide(path, found, description, options);
    }
    if (decision.action == Action::nothing) return state.take_as_finished(found);

    state.adopt(found, decision.run.target);
    const auto& earlier = decision.action == Action::resume ? found.unfinished : found.published;
    const bool goes_on =
        decision.action != Action::start && earlier && earlier->target.run == state.target.run;
    state.arithmetic_version = goes_on ? earlier->arithmetic_version : description.arithmetic_version;
    if (decision.action == Action::start) clear_folder(state.target.folder, state.run_in_use);
    if (decision.action != Action::resume) state.lay_out(description, std::move(decision.run.identity));
    if (decision.action != Action::start) state.list_parts();
    if (options.mode == WriteMode::collective) state.take_space(decision.action == Action::start);
    state.leave_no_trace = decision.action == Action::start && options.mode != WriteMode::collective;
  });
}

Output::Output(const std::string& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  if (!file_exists(path) && !file_exists(folder_of(path)))
    throw Refused("there is no result or unfinished run named {}; give the name that -o had", path);
  check_output_path(path, {.resume = true});
  if (may_need_lock(path, true)) state.lock.emplace(path);
  const Found found = look_at(path);
  if (found.unfinished) {
    state.adopt(found, found.unfinished->target);
    state.list_parts();
  } else if (found.published && found.unfinished_run.empty() && found.counts.pending == 0) {
    state.take_as_finished(found);
  } else if (found.file_exists && !found.published && found.unfinished_run.empty()) {
    throw Refused("{} is not a result of ringfold, or is damaged", path);
  } else {
    throw Failed(
        "{} is not finished, and files that a merge needs are damaged or missing from {}; run the integrate "
        "command again with --resume",
        path, folder_of(path));
  }
}

Output::~Output() {
  if (!state_->leave_no_trace || state_->summary || !state_->lock->is_held()) return;
  try {
    const Target& target = state_->target;
    if (list_subfiles(target, false).empty()) clear_folder(target.folder, state_->run_in_use);
  } catch (const std::exception&) {
    // What stays is an unfinished run like any other.
  }
}

bool Output::finished() const { return state_->summary.has_value(); }
Summary Output::summary() const { return state_->summary.value_or(Summary{}); }
Index Output::arithmetic_version() const { return state_->arithmetic_version; }
const Target& Output::target() const { return state_->target; }
std::vector<Part> Output::parts() const { return state_->parts; }
void Output::add_checked(const Part& part, std::span<const Range> rows) { state_->add_checked(part, rows); }

std::vector<Range> Output::rows_left() {
  state_->check_remaining_parts(true);
  return state_->done.missing();
}

void Output::note_progress(Index rows_done_in_this_job) {
  if (!state_->lock) return;
  state_->lock->note_progress(rows_done_in_this_job);
  state_->lock->expect_held();
}

void Output::suspend(const std::string& error) noexcept {
  State& state = *state_;
  if (!state.lock || finished() || !state.lock->is_held()) return;
  state.leave_no_trace = false;
  state.lock->note_state(error.empty() ? "stopped" : "failed", error);
  if (!state.is_virtual() || !state.path_is_free) return;
  try {
    // Only a subfile that has been checked, or that this job wrote, has flags that can be trusted.
    std::vector<std::string> subfiles = list_subfiles(state.target, false);
    std::erase_if(subfiles, [&](const std::string& name) {
      return !state.checked_parts.contains({name, 0}) &&
             !name.starts_with(state.target.run + "-" + state.target.attempt);
    });
    if (!subfiles.empty()) state.publish_view(subfiles);
  } catch (const std::exception&) {
    // The view is a courtesy. The rows are safe without it.
  }
}

MergePlan Output::begin_merge() {
  State& state = *state_;
  state.leave_no_trace = false;
  state.lock->note_state("merging");
  state.lock->expect_held();
  state.check_remaining_parts(false);
  state.merging = list_subfiles(state.target, false);
  // Before a subfile goes, the name of the file that takes its rows must be on the disk.
  if (!state.target.is_small()) with_space_advice([&] { sync_directory(state.target.folder); });
  return {state.merging, !is_on_nfs(state.target.folder)};
}

Summary Output::finish(std::span<const Range> merged) {
  State& state = *state_;
  const Target& target = state.target;
  with_space_advice([&] {
    state.safe.add(merged);
    const Index skipped = state.merge_skipped();
    if (state.safe.count() < target.rows) state.fail_for_missing_rows();
    if (state.is_virtual()) {
      state.publish_view(state.merging);
    } else {
      state.publish(target.unfinished_path());
    }
    state.summary = {target.rows, skipped};
  });
  try {
    clear_folder(target.folder, state.is_virtual() ? target.run : "");
  } catch (const IoError& error) {
    throw Failed("{}; {} is whole all the same, and --resume clears what is left over", error.what(),
                 state.path);
  }
  state.lock.reset();
  return summary();
}

Summary Output::merge(std::span<const Range> written_collectively) {
  if (finished()) return summary();
  std::vector<Range> merged(written_collectively.begin(), written_collectively.end());
  for (const std::string& name : begin_merge().subfiles) {
    for (const Range rows : merge_subfile(state_->target, name)) merged.push_back(rows);
    state_->lock->note_progress();
  }
  return finish(merged);
}

}  // namespace ringfold::results
