// From a command line to a job that is ready to run.
#pragma once

#include <memory>

#include "io/results/description.hpp"
#include "job/integrate/inputs.hpp"
#include "job/integrate/job.hpp"
#include "job/integrate/matrix.hpp"
#include "job/integrate/outline.hpp"

namespace ringfold::job {

struct MatrixCache::State {
  /// The root's last recipe, with what it was made from: reading a mask again costs more than a short scan.
  std::shared_ptr<const config::Recipe> recipe;
  std::uint64_t recipe_key = 0;
  Index plan_bytes = 0;
  Bytes recipe_sources;

  std::shared_ptr<Matrix> built_together;
  std::shared_ptr<Matrix> built_alone;
};

struct Job {
  Outline outline;
  std::shared_ptr<Matrix> matrix;
  Index matrix_room = 0;

  // On the root only.
  Inputs inputs;
  std::shared_ptr<const config::Recipe> recipe;
  results::Description description;
  Phases setup_phases;
};

/// Local, for the root: opens the inputs and reads the recipe. Leaves out the matrix and the axes.
Job read_job(const Arguments& arguments, MatrixCache& cache, const Observer& observer);

/// Collective: read_job(), the memory check and the axes. The matrix may still have to be built.
Job open_job(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache,
             const Observer& observer);

/// For the root. Refuses a place that cannot be written, or that holds an input or the result.
void check_report_path(const std::string& report, const Job& job);

/// Collective. Does nothing if the cache had the matrix.
void build_matrix(const mpi::Communicator& ranks, Job& job, MatrixCache& cache, const Observer& observer);

}  // namespace ringfold::job
