// `ringfold integrate` as a library call.
#pragma once

#include <memory>
#include <vector>

#include "base/arguments.hpp"
#include "comm/communicator.hpp"
#include "run/observer.hpp"
#include "run/report.hpp"

namespace ringfold::run {

/// Every option of a job: those of the recipe, of reading and of writing.
std::vector<Option> job_options();

/// The matrices and engines of recent jobs, kept for jobs that repeat their recipe.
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
void prepare_matrix(comm::Communicator& ranks, const Arguments& arguments, MatrixCache& cache);

/// Collective over `ranks`, which may be one rank of a larger job: comm::Communicator{}. Only the root's
/// `arguments` count. An error is thrown on every rank, and leaves the communicator and the cache usable.
/// The report is whole on the root; elsewhere it has the outcome and the frame counts.
Report run_job(comm::Communicator& ranks, const Arguments& arguments, MatrixCache& cache,
               const Observer& observer);

}  // namespace ringfold::run
