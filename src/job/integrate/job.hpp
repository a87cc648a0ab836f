// `ringfold integrate` as a library call.
#pragma once

#include <memory>
#include <vector>

#include "base/arguments.hpp"
#include "job/integrate/observer.hpp"
#include "job/integrate/report.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::job {

/// Every option of a job: those of the recipe, of reading and of writing.
std::vector<Option> job_options();

/// Keeps, for jobs that repeat a recipe, the last matrix that several ranks built together and the last that
/// this rank built alone. Jobs of several ranks that share a cache must build on the same ranks.
class MatrixCache {
 public:
  MatrixCache();
  MatrixCache(const MatrixCache&) = delete;
  MatrixCache& operator=(const MatrixCache&) = delete;
  ~MatrixCache();

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Collective: builds the matrix that this job needs, so that any of the `ranks` can then run it alone, or
/// any job with the same recipe, without a copy of its own. Writes nothing.
void prepare_matrix(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache);

/// Collective over `ranks`, which may be one rank of a larger job: mpi::Communicator{}. Only the root's
/// `arguments` count. An error is thrown on every rank, and leaves the communicator and the cache usable.
/// The report is whole on the root; elsewhere it has the outcome and the frame counts.
Report run_job(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache,
               const Observer& observer);

struct JobState {
  enum class Kind { absent, running, partial, changed, finished };

  Kind kind = Kind::absent;
  Index frames = 0;
  Index frames_done = 0;
  Index frames_skipped = 0;
  Index pixels = 0;    ///< Of a frame.
  std::string detail;  ///< What changed, or the last error.
};

/// How the job's output stands. Local; builds no matrix and writes nothing. Throws what the job would refuse.
JobState job_state(const Arguments& arguments, MatrixCache& cache);

}  // namespace ringfold::job
