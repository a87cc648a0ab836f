#include "io/results/existing.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "io/results/damage.hpp"
#include "io/results/earlier_rows.hpp"
#include "io/results/folder.hpp"
#include "io/results/identity.hpp"
#include "io/results/lock.hpp"
#include "io/results/nexus.hpp"
#include "io/results/row_set.hpp"

namespace ringfold::results {
namespace {

using Action = Decision::Action;

/// The description's, and the shape of the rows: whatever a caller forgets, rows of two shapes never mix.
NamedTexts full_identity(const Description& description, std::span<const Column> columns) {
  NamedTexts identity = description.identity;
  for (const Column& column : columns) {
    if (column.is_content()) continue;
    identity.emplace_back(
        "shape." + column.path,
        fmt::format("{} {}", extents_text(column.shape_with(description.rows)), name_of(column.type)));
  }
  return identity;
}

/// Equal for equal work, except that it differs from a run whose subfiles are still in use.
std::string run_name(const StoredRun& run, const std::string& run_in_use) {
  return hex_text(identity_hash(run.identity, identity_hash({{run_in_use, ""}}, run.is_virtual() ? 1 : 0)));
}

/// Of all that a result takes from its inputs beside their frames.
std::uint64_t hash_beside_rows(const Description& description) {
  std::uint64_t hash = mix_hash(0, description.scan.zigzag);
  const auto add = [&](const auto&... lists) {
    ((hash = checksum(std::as_bytes(std::span(lists)), hash)), ...);
  };
  add(description.instrument_name, description.scan.shape, description.scan.cells);
  for (const Axis& axis : description.scan.axes) add(axis.name, axis.units, axis.centres);
  for (const Series& series : description.series) add(series.name, series.units, series.values);
  return hash;
}

std::string mode_obstacle(const StoredRun& before, const StoredRun& now) {
  if (before.is_virtual() == now.is_virtual()) return {};
  return before.is_virtual() ? "it was begun with --write virtual" : "it was begun without --write virtual";
}

/// Returns what stands in the way of going on with an unfinished run, or nothing.
std::string obstacle(const StoredRun& before, const StoredRun& now) {
  if (std::string changes = identity_changes(before.identity, now.identity); !changes.empty()) return changes;
  if (now.target.open_ended) return "an older ringfold began it, so finish it without --follow";
  return mode_obstacle(before, now);
}

/// A run of the first release goes on as it began, without contents.
void continue_run(const StoredRun& before, Target& target) {
  target.run = before.target.run;
  if (target.has_content() && !before.target.has_content()) target.columns.pop_back();
}

/// Subfiles stay with their run, unless rows must go from them that a finished result still shows.
bool can_keep_subfiles(const Found& found, const Decision& decision, const std::string& run) {
  if (run != found.run_in_use()) return run == found.unfinished_run;
  const Target& published = found.published->target;
  return decision.run.is_virtual() && runs_with_subfiles(published.folder).contains(run) &&
         (found.counts.pending > 0 || !has_stale_rows(published, decision.contents, published.rows));
}

/// Like try_to_resume(), where the frames' contents decide.
std::string try_to_carry(const std::string& path, const Found& found, Comparison comparison, bool overwrite,
                         Decision& decision) {
  if (!comparison.obstacle.empty()) return comparison.obstacle;
  if (!comparison.changes.empty() && (!overwrite || comparison.kept == 0)) return comparison.changes;
  if (comparison.may_be_whole && comparison.kept == decision.run.target.rows && find_damage(path).empty()) {
    decision.action = Action::nothing;
    return {};
  }
  decision.action = Action::carry;
  decision.replaces = !comparison.changes.empty();
  decision.contents = std::move(comparison.contents);
  const std::string& run = found.unfinished_run.empty() ? found.published->target.run : found.unfinished_run;
  if (can_keep_subfiles(found, decision, run)) decision.run.target.run = run;
  return {};
}

/// Turns the decision to start into one to go on, or returns why it cannot.
std::string try_to_resume(const std::string& path, const Found& found, Decision& decision) {
  Target& target = decision.run.target;
  if (found.unfinished) {
    if (std::string why = obstacle(*found.unfinished, decision.run); !why.empty()) return why;
    const Target& stored = found.unfinished->target;
    continue_run(*found.unfinished, target);
    target.status_offset = stored.status_offset;
    target.checksum_offset = stored.checksum_offset;
    for (std::size_t index = 0; index < target.columns.size(); ++index) {
      const Column& column = stored.columns.at(index);
      if (column.path != target.columns[index].path) return "the order of the outputs has changed";
      target.columns[index].file_offset = column.file_offset;
    }
    decision.action = Action::resume;
  } else if (found.unfinished_run == target.run) {
    decision.action = Action::rebuild;
  } else if (found.counts.pending > 0 &&
             (found.unfinished_run.empty() || found.unfinished_run == found.run_in_use())) {
    if (std::string why = obstacle(*found.published, decision.run); !why.empty()) return why;
    continue_run(*found.published, target);
    decision.action = Action::rebuild;
  } else if (!found.unfinished_run.empty()) {
    return "its record is damaged, and was made with other inputs or options";
  } else if (found.published) {
    if (std::string why = identity_changes(found.published->identity, decision.run.identity); !why.empty())
      return why;
    std::string damage = find_damage(path);
    decision.action = damage.empty() ? Action::nothing : Action::rebuild;
    if (damage.empty()) return {};
    // Subfiles are checked row by row, so only the damaged rows of a virtual result are made again.
    if (!found.published->is_virtual() || !decision.run.is_virtual()) return damage;
    continue_run(*found.published, target);
  } else if (found.file_exists) {
    return "it is not a result of ringfold, or is damaged";
  }
  return {};
}

/// The subfiles of no run that the output knows may be those of a virtual result that was renamed.
void expect_no_other_reader(const std::string& path, const Found& found) {
  std::set<std::string> runs = runs_with_subfiles(folder_of(path));
  runs.erase(found.unfinished_run);
  if (found.published) runs.erase(found.published->target.run);
  if (runs.empty()) return;
  for (const std::string& name : list_directory(directory_of(path))) {
    std::optional<StoredRun> other;
    attempt([&] { other = read_stored_run(directory_of(path) + "/" + name); });
    if (other && other->is_virtual() && runs.contains(other->target.run))
      throw Refused("cannot write {}: {} holds the rows of the virtual result {}; choose another output",
                    path, folder_of(path), name);
  }
}

void expect_vacant(const std::string& path, bool file_exists, bool unfinished) {
  if (unfinished)
    throw Refused("{} has an unfinished run in {}; add --resume to finish it, or --overwrite to start again",
                  path, folder_of(path));
  if (file_exists)
    throw Refused(
        "{} exists already; add --overwrite to replace it, or --resume to keep it if it is finished", path);
}

}  // namespace

Found look_at(const std::string& path) {
  Found found;
  const std::string folder = folder_of(path);
  found.unfinished_run = unfinished_run(folder);
  if (!found.unfinished_run.empty()) {
    Target named;
    named.folder = folder;
    named.run = found.unfinished_run;
    found.unfinished = read_stored_run(named.unfinished_path());
    if (found.unfinished && found.unfinished->target.run != named.run) found.unfinished.reset();
    if (found.unfinished) found.unfinished->target.folder = folder;
  }
  found.file_exists = file_exists(path);
  if (found.file_exists) found.published = read_stored_run(path);
  if (found.published) {
    found.published->target.folder = folder;
    found.counts = count_statuses(path);
  }
  return found;
}

StoredRun new_run(const std::string& path, const Found& found, const Description& description,
                  const OpenOptions& options) {
  StoredRun run;
  run.target.folder = folder_of(path);
  run.target.open_ended = options.open_ended;
  run.target.mode =
      options.open_ended && options.mode == WriteMode::collective ? WriteMode::subfiles : options.mode;
  run.target.rows = description.rows;
  run.target.row_bytes = description.layout.row_bytes;
  run.target.columns = columns_of(description);
  run.identity = full_identity(description, run.target.columns);
  run.target.run = run_name(run, found.run_in_use());
  run.arithmetic_version = description.arithmetic_version;
  run.frames = description.record.frames;
  run.rules = hash_text(description.record.rules);
  run.beside = hash_text(hash_beside_rows(description));
  return run;
}

std::string layout_obstacle(const StoredRun& before, const StoredRun& now, bool is_unfinished) {
  if (before.rules != now.rules)
    return "the frames' shape, their invalid values, or the range that a moving geometry spans, has changed";
  const std::vector<Column>& columns = now.target.columns;
  const auto is_same = [](const Column& a, const Column& b) { return a.path == b.path; };
  if (!std::equal(columns.begin(), columns.end(), before.target.columns.begin(), before.target.columns.end(),
                  is_same))
    return "the order of the outputs has changed";
  return is_unfinished ? mode_obstacle(before, now) : "";
}

Decision decide(const std::string& path, const Found& found, const Description& description,
                const OpenOptions& options) {
  if (!options.resume && !options.overwrite)
    expect_vacant(path, found.file_exists, !found.unfinished_run.empty());
  expect_no_other_reader(path, found);
  Decision decision{Action::start, new_run(path, found, description, options)};
  if (!options.resume) return decision;
  std::optional<Comparison> comparison = compare_rows(path, found, decision.run, description.record);
  const std::string why = comparison
                              ? try_to_carry(path, found, std::move(*comparison), options.overwrite, decision)
                              : try_to_resume(path, found, decision);
  if (why.empty()) return decision;
  if (options.overwrite) return {Action::start, new_run(path, found, description, options)};
  throw Refused("cannot resume {}: {}. Go back to what it was begun with, or use --overwrite", path, why);
}

void check_output_path(const std::string& path, const OpenOptions& options) {
  if (const auto parts = file_status(folder_of(path)); parts && !parts->is_directory) {
    throw Refused(
        "cannot write {}: the file {} is in the way of its working folder; move it, or choose another output",
        path, folder_of(path));
  }
  // ROMIO takes whatever stands before a colon for the name of a file system.
  if (options.mode == WriteMode::collective && path.find(':') != std::string::npos) {
    throw Refused(
        "--write collective cannot use {}, since MPI-IO misreads a colon in a path; use --write subfiles",
        path);
  }
  if (!options.holds_lock) expect_unlocked(path);
  if (!options.resume && !options.overwrite)
    expect_vacant(path, file_exists(path), !unfinished_run(folder_of(path)).empty());
}

std::vector<Range> rows_to_compare(const std::string& path, const Description& description,
                                   const OpenOptions& options, bool only_if_finished) {
  if (!options.resume) return {};
  const Found found = look_at(path);
  const auto comparison =
      compare_rows(path, found, new_run(path, found, description, options), description.record);
  if (!comparison || (only_if_finished && !comparison->may_be_whole)) return {};
  // Another input altogether shows in a few rows, so these are read first.
  constexpr Index samples = 8;
  const Index count = std::ssize(comparison->unread);
  if (comparison->kept == 0 && comparison->changed >= samples) return {};
  const bool is_first = description.record.contents.empty() && !description.record.shares_chunks;
  const Index step = is_first && comparison->kept == 0 && count > 16 * samples ? count / samples : 1;
  std::vector<Range> rows;
  for (Index index = 0; index < count; index += step) append_row(rows, comparison->unread[index]);
  return rows;
}

void note_stamps(const std::string& path, const Description& description, const OpenOptions& options) {
  const Found found = look_at(path);
  const auto comparison =
      compare_rows(path, found, new_run(path, found, description, options), description.record);
  if (comparison && comparison->may_be_whole && comparison->kept == description.rows)
    store_stamps(path, comparison->contents, description.record.stamps);
}

OutputState check_output(const std::string& path, const Description& description,
                         const OpenOptions& options) {
  check_description(description);
  check_output_path(path, options);
  const Found found = look_at(path);
  const Decision decision = decide(path, found, description, options);
  if (decision.action == Action::nothing) return OutputState::finished;
  if (decision.action == Action::carry && !decision.replaces && found.unfinished_run.empty() &&
      found.counts.pending == 0)
    return OutputState::outgrown;
  if (decision.action != Action::start && !decision.replaces) return OutputState::unfinished;
  return found.file_exists || !found.unfinished_run.empty() ? OutputState::changed : OutputState::absent;
}

}  // namespace ringfold::results
