// The life of one result on disk, as seen by the one rank that owns it. docs/writing.md has the protocol.
//
//   owner                                   any rank
//   Output output(path, description, ...)
//   output.rows_left()
//   send output.target()                    RowWriter or CollectiveWriter: write ..., close
//   output.begin_merge()                    merge_subfile(target, name), each name once
//   output.finish(all rows merged)
#pragma once

#include <memory>

#include "io/results/description.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

struct OpenOptions {
  WriteMode mode = WriteMode::subfiles;
  bool resume = false;
  bool overwrite = false;  ///< With `resume`: start over only where the options have changed.
  /// The description holds the rows that are known so far, and Output::grow() brings more. The run is then
  /// never found finished, and all its rows lie in subfiles.
  bool open_ended = false;
  bool holds_lock = false;  ///< For checks before Output::reopen().
};

/// A piece of earlier work to be checked: a subfile, or some rows of the unfinished result.
struct Part {
  std::string subfile;
  Range rows;

  void fields(auto& visit) { visit(subfile, rows); }
};

struct MergePlan {
  std::vector<std::string> subfiles;
  /// False on NFS, where writes from two hosts to one page can undo each other: keep to the owner's host.
  bool any_host = true;

  void fields(auto& visit) { visit(subfiles, any_host); }
};

struct Summary {
  Index rows = 0;
  Index skipped = 0;
};

class Output {
 public:
  /// Takes the lock, and starts a run or picks one up. Throws Refused, with nothing changed, for an output
  /// that exists, is in use, or was begun with another identity.
  Output(const std::string& path, const Description& description, const OpenOptions& options);
  /// Picks up whatever run lies at `path`, only to merge it.
  explicit Output(const std::string& path);
  /// Frees the lock. A run that this object started and that has stored nothing leaves no trace.
  ~Output();

  /// `resume` found the result whole. Nothing is left to call but summary().
  bool finished() const;
  Summary summary() const;
  const Target& target() const;
  /// With which the run began.
  Index arithmetic_version() const;

  /// Optional, to spread the reading of earlier work over ranks: give each of parts() to check_part() on
  /// some rank, and hand the answers back. Empty for a new run.
  std::vector<Part> parts() const;
  void add_checked(const Part& part, std::span<const Range> rows);
  /// Makes parts() the subfiles that have come since they were last listed. The writers must be closed.
  void list_new_parts();
  /// Sorted. Reads and checks the parts that nobody else has. Rows that were skipped are tried again.
  std::vector<Range> rows_left();

  /// Gives an open-ended run another description. The caller vouches that the rows so far still hold. Throws
  /// Failed where a setting differs. After the last, the run is an ordinary one.
  void grow(const Description& description, bool is_last = false);
  /// Does what the constructor does, under the lock that is held. The writers must be closed.
  void reopen(const Description& description, const OpenOptions& options);

  /// For `status`. Call it as often as you like. Throws once another job has taken the output over.
  void note_progress(Index rows_done_in_this_job);
  /// Ends a job that was stopped, or that failed with `error`, as resumable. Never throws.
  void suspend(const std::string& error = {}) noexcept;

  /// Once the writers are closed. Every write mode ends with this and finish().
  MergePlan begin_merge();
  /// Takes all that merge_subfile() and CollectiveWriter::verify() returned, in any order, and puts the
  /// result in place. Throws Error, naming the frames, if some are missing.
  Summary finish(std::span<const Range> merged);
  /// begin_merge(), every merge_subfile() and finish(), on this rank alone.
  Summary merge(std::span<const Range> written_collectively = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

enum class OutputState {
  absent,
  unfinished,  ///< Would be resumed.
  finished,
  changed,   ///< Would be replaced, but for any rows that still hold.
  outgrown,  ///< It was finished, and would gain rows or other motors.
};

/// Throws what Output's constructor would refuse, and writes nothing. With both `resume` and `overwrite`, it
/// tells how the output stands.
OutputState check_output(const std::string& path, const Description& description, const OpenOptions& options);

/// The earlier rows whose frames must be read, to fill in `description.record.contents`, before the output is
/// opened or checked. Ask again until there are none. `only_if_finished` is for a caller who only wants to
/// know whether any work is left.
std::vector<Range> rows_to_compare(const std::string& path, const Description& description,
                                   const OpenOptions& options, bool only_if_finished = false);
/// Where those contents show that the result is finished, records in it where its frames lie now, so that
/// they need not be read again.
void note_stamps(const std::string& path, const Description& description, const OpenOptions& options);

/// Refuses an output that plainly cannot be used, before any time is spent on setting up.
void check_output_path(const std::string& path, const OpenOptions& options);

/// The good rows of a part whose checksums hold.
std::vector<Range> check_part(
    const Target& target, const Part& part, const Heartbeat& heartbeat = [] {});

/// Checks a subfile's rows, makes them safe in the result, deletes the subfile and returns the rows.
/// The subfiles of a small result go in finish().
std::vector<Range> merge_subfile(
    const Target& target, const std::string& name, const Heartbeat& heartbeat = [] {});

}  // namespace ringfold::results
