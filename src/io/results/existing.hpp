// What lies at an output's path already, and what a new job may do about it.
#pragma once

#include "io/results/output.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {

struct Found {
  bool file_exists = false;
  std::optional<StoredRun> published;   ///< The file at the path, where it is a result.
  StatusCounts counts;                  ///< Of that result. Only a virtual one can have pending rows.
  std::string unfinished_run;           ///< Empty where the folder holds no unfinished result.
  std::optional<StoredRun> unfinished;  ///< Empty as well where it is damaged.

  /// The run whose subfiles the file at the path reads, if it reads any.
  std::string run_in_use() const { return published && published->is_virtual() ? published->target.run : ""; }
};

/// Only reads. The targets come with their folder.
Found look_at(const std::string& path);

struct Decision {
  enum class Action {
    start,
    resume,
    rebuild,  ///< Resume, but lay the unfinished result out again: it is damaged or gone.
    carry,    ///< Lay it out for the inputs as they are now, and keep the earlier rows that still hold.
    nothing,
  };
  Action action = Action::start;
  StoredRun run;
  std::vector<std::uint64_t> contents{};  ///< To carry: those that a row must have.
  bool replaces = false;                  ///< To carry: the input has changed, and not only grown.
};

/// The run that the job would start.
StoredRun new_run(const std::string& path, const Found& found, const Description& description,
                  const OpenOptions& options);

/// What the identity leaves out, and keeps the rows of one run from another; or nothing.
std::string layout_obstacle(const StoredRun& before, const StoredRun& now, bool is_unfinished);

/// Throws Refused where the job may do none of these.
Decision decide(const std::string& path, const Found& found, const Description& description,
                const OpenOptions& options);

}  // namespace ringfold::results
