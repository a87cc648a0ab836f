#include "io/results/output.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "io/results/disk_full.hpp"
#include "io/results/earlier_rows.hpp"
#include "io/results/folder.hpp"
#include "io/results/grid.hpp"
#include "io/results/identity.hpp"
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
  StoredRun described;  ///< As the unfinished result has it.

  std::vector<Part> parts;
  std::set<std::pair<std::string, Index>> checked_parts;
  RowSet done;  ///< Sound, in a subfile or in the unfinished result.
  RowSet safe;  ///< Sound, and needing no merge.
  std::vector<std::string> merging;

  bool is_virtual() const { return target.mode == WriteMode::virtual_dataset; }

  void adopt(const Found& found, const StoredRun& run) {
    described = run;
    target = run.target;
    target.attempt = new_attempt();
    target.owner_host = host_name();
    run_in_use = found.run_in_use();
    // A finished virtual result shares its run with its extension, and stays until that is whole.
    const auto is_same_work = [&] {
      return !target.open_ended && identity_changes(found.published->identity, run.identity).empty();
    };
    path_is_free =
        !found.file_exists || (run_in_use == target.run && (found.counts.pending > 0 || is_same_work()));
    forget_parts();
    lock->note_state("running");
  }

  void forget_parts() {
    parts.clear();
    checked_parts.clear();
    done = safe = RowSet(target.rows);
  }

  /// Every step leaves the earlier work as valid as it was, until the new record replaces the old.
  void carry_rows(const Found& found, std::span<const std::uint64_t> contents) {
    Target copies = target;
    copies.attempt = new_attempt();
    const Heartbeat heartbeat = [&] { lock->expect_held(); };
    if (target.run != found.unfinished_run && target.run != run_in_use) {
      clear_folder(target.folder, run_in_use);
      return copy_rows(path, copies, contents, heartbeat);
    }
    drop_stale_rows(target, contents);
    if (found.unfinished && !is_virtual()) copy_rows(target.unfinished_path(), copies, contents, heartbeat);
  }

  void open(const Description& description, const OpenOptions& options) {
    using Action = Decision::Action;
    if (!lock && may_need_lock(path, options.resume)) lock.emplace(path);
    Found found = look_at(path);
    Decision decision = decide(path, found, description, options);
    if (decision.action != Action::nothing && !lock) {
      lock.emplace(path);
      found = look_at(path);
      decision = decide(path, found, description, options);
    }
    if (decision.action == Action::nothing) return take_as_finished(found);

    const bool starts = decision.action == Action::start;
    const auto& earlier = found.unfinished ? found.unfinished : found.published;
    if (!starts && earlier &&
        (earlier->target.run == decision.run.target.run || decision.action == Action::carry))
      decision.run.arithmetic_version = earlier->arithmetic_version;
    adopt(found, decision.run);
    if (starts) clear_folder(target.folder, run_in_use);
    if (decision.action == Action::carry) carry_rows(found, decision.contents);
    if (decision.action != Action::resume) lay_out(description);
    if (!starts) list_parts();
    if (target.mode == WriteMode::collective) take_space(starts);
    leave_no_trace = starts && target.mode != WriteMode::collective;
  }

  void take_as_finished(const Found& found) {
    summary = {found.counts.good + found.counts.skipped, found.counts.skipped};
    if (lock) clear_folder(folder_of(path), found.run_in_use());
  }

  void lay_out(const Description& description) {
    const std::string temporary = target.unfinished_path() + ".tmp";
    may_have_grid = !description.scan.cells.empty();
    described.target = target;
    try {
      lay_out_result(temporary, description, described);
      rename_file(temporary, target.unfinished_path());
    } catch (const Error&) {
      remove_file(temporary);
      throw;
    }
    target = described.target;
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
  state_->path = path;
  check_output_path(path, options);
  reopen(description, options);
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
    if (found.unfinished->target.open_ended)
      throw Failed(
          "{} was following its input, and has not seen the end; run the integrate command again with "
          "--resume",
          path);
    state.adopt(found, *found.unfinished);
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
Index Output::arithmetic_version() const { return state_->described.arithmetic_version; }
const Target& Output::target() const { return state_->target; }
std::vector<Part> Output::parts() const { return state_->parts; }
void Output::add_checked(const Part& part, std::span<const Range> rows) { state_->add_checked(part, rows); }

void Output::list_new_parts() {
  State& state = *state_;
  state.check_remaining_parts(true);
  state.parts.clear();
  for (const std::string& name : list_subfiles(state.target, false)) {
    if (!state.checked_parts.contains({name, 0})) state.parts.push_back({name, {}});
  }
}

std::vector<Range> Output::rows_left() {
  state_->check_remaining_parts(true);
  return state_->done.missing();
}

void Output::grow(const Description& description, bool is_last) {
  State& state = *state_;
  check_description(description);
  StoredRun run = new_run(state.path, {}, description, {.mode = state.target.mode, .open_ended = !is_last});
  std::string why =
      identity_changes(setting_entries(state.described.identity, true), setting_entries(run.identity, true));
  if (why.empty()) why = layout_obstacle(state.described, run, true);
  if (!why.empty()) throw Failed("cannot go on with {}: {}", state.path, why);
  state.lock->expect_held();
  run.arithmetic_version = state.described.arithmetic_version;
  state.target.rows = run.target.rows;
  state.target.open_ended = run.target.open_ended;
  state.described = std::move(run);
  with_space_advice([&] { state.lay_out(description); });
  state.forget_parts();
  state.list_parts();
}

void Output::reopen(const Description& description, const OpenOptions& options) {
  check_description(description);
  with_space_advice([&] { state_->open(description, options); });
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
  if (!state.is_virtual() || !state.path_is_free || state.target.open_ended) return;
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
