#include "io/results/existing.hpp"

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "io/results/damage.hpp"
#include "io/results/folder.hpp"
#include "io/results/identity.hpp"
#include "io/results/lock.hpp"
#include "io/results/nexus.hpp"

namespace ringfold::results {
namespace {

using Action = Decision::Action;

/// The description's, and the shape of the rows: whatever a caller forgets, rows of two shapes never mix.
NamedTexts full_identity(const Description& description, std::span<const Column> columns) {
  NamedTexts identity = description.identity;
  for (const Column& column : columns) {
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

StoredRun new_run(const std::string& path, const Found& found, const Description& description,
                  WriteMode mode) {
  StoredRun run;
  run.target.folder = folder_of(path);
  run.target.mode = mode;
  run.target.rows = description.rows;
  run.target.row_bytes = description.layout.row_bytes;
  run.target.columns = columns_of(description);
  run.identity = full_identity(description, run.target.columns);
  run.target.run = run_name(run, found.run_in_use());
  return run;
}

/// Returns what stands in the way of going on with an unfinished run, or nothing.
std::string obstacle(const StoredRun& before, const StoredRun& now) {
  if (std::string changes = identity_changes(before.identity, now.identity); !changes.empty()) return changes;
  if (before.is_virtual() == now.is_virtual()) return {};
  return before.is_virtual() ? "it was begun with --write virtual" : "it was begun without --write virtual";
}

/// Turns the decision to start into one to go on, or returns why it cannot.
std::string try_to_resume(const std::string& path, const Found& found, Decision& decision) {
  Target& target = decision.run.target;
  if (found.unfinished) {
    if (std::string why = obstacle(*found.unfinished, decision.run); !why.empty()) return why;
    const Target& stored = found.unfinished->target;
    target.run = stored.run;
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
    target.run = found.published->target.run;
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
    target.run = found.published->target.run;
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

Decision decide(const std::string& path, const Found& found, const Description& description,
                const OpenOptions& options) {
  if (!options.resume && !options.overwrite)
    expect_vacant(path, found.file_exists, !found.unfinished_run.empty());
  expect_no_other_reader(path, found);
  Decision decision{Action::start, new_run(path, found, description, options.mode)};
  if (!options.resume) return decision;
  const std::string why = try_to_resume(path, found, decision);
  if (why.empty()) return decision;
  if (options.overwrite) return {Action::start, new_run(path, found, description, options.mode)};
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
  expect_unlocked(path);
  if (!options.resume && !options.overwrite)
    expect_vacant(path, file_exists(path), !unfinished_run(folder_of(path)).empty());
}

OutputState check_output(const std::string& path, const Description& description,
                         const OpenOptions& options) {
  check_description(description);
  check_output_path(path, options);
  const Found found = look_at(path);
  const Action action = decide(path, found, description, options).action;
  if (action == Action::nothing) return OutputState::finished;
  if (action != Action::start) return OutputState::unfinished;
  return found.file_exists || !found.unfinished_run.empty() ? OutputState::changed : OutputState::absent;
}

}  // namespace ringfold::results
