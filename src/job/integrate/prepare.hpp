// From a job as it was asked for to one that is ready to run.
#pragma once

#include "io/results/description.hpp"
#include "job/analysis/plan.hpp"
#include "job/integrate/job.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// What every rank knows of a job.
struct Outline {
  io::ReadOptions read;
  bool dry_run = false;
  bool collective = false;
  double stall_timeout = default_stall_timeout;
  std::uint64_t matrix_key = 0;
  Index row_bytes = 0;
  bool sums_frames = false;  ///< A row is made of several frames.
  Index robust_bytes = 0;    ///< What clipping and the median may take.
  Index rank_bytes = 0;      ///< An upper estimate of what one rank needs beside the matrix.
  std::string memory_remedy;

  void fields(auto& visit) {
    visit(read, dry_run, collective, stall_timeout, matrix_key, row_bytes, sums_frames, robust_bytes,
          rank_bytes, memory_remedy);
  }
};

struct PreparedJob {
  Outline outline;
  std::shared_ptr<Matrix> matrix;
  Index matrix_room = 0;
  analysis::Plan steps;  ///< build_matrix() makes it.

  // On the root only.
  Inputs inputs;
  std::shared_ptr<const config::ResolvedSetup> resolved;
  results::Description description;
  analysis::Planner planner;
  NamedTexts step_identity;  ///< What the planner has added to the description's.
  results::Destination destination;
  Work work;
  Index largest_group = 0;  ///< Of rows that share chunks, and so stay in one task.
  Index sums_bytes = 0;     ///< Of one block of a summed row.
  Phases setup_phases;
};

using OpenInputs = std::function<Inputs(Notices&)>;

/// Local, for the root: opens the inputs and resolves the setup. Leaves out the matrix and the axes.
PreparedJob read_job(const Integration& job, MatrixCache& cache, const Observer& observer,
                     const OpenInputs& open = {});
/// Its last step: the sizes of tasks, and the memory that they take.
void plan_work(PreparedJob& prepared, Index plan_bytes);

/// Collective: read_job(), the memory check and the axes. The matrix may still have to be built.
PreparedJob open_job(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer,
                     const OpenInputs& open = {});

/// Collective. Does nothing if the cache had the matrix. Afterwards any of the ranks can run a job with the
/// same setup alone, without a copy of its own.
void build_matrix(Team& team, PreparedJob& prepared, MatrixCache& cache, const Observer& observer);

/// What the result says beside its rows, but for the patterns' axes, which take a pass over the pixels.
results::Description describe_result(const Integration& job, const Inputs& inputs,
                                     const config::ResolvedSetup& resolved, Notices& notices);
/// After the inputs have grown.
void describe_again(const Integration& job, PreparedJob& prepared);
void add_axes(results::Description& description, const std::vector<std::vector<matrix::Axis>>& axes);

/// What --dry-run prints. For the root, with the matrix built.
std::string plan_text(const Integration& job, const PreparedJob& prepared, int ranks);

}  // namespace ringfold::job
