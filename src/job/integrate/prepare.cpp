#include "job/integrate/prepare.hpp"

#include <bit>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "job/integrate/movement.hpp"
#include "job/pass/memory.hpp"
#include "job/pass/opening.hpp"

namespace ringfold::job {
namespace {

constexpr Index summed_rows_budget = Index{64} << 20;
constexpr Index round_budget = Index{64} << 20;
constexpr Index most_open_rows = 4096;

/// All that a resolved setup depends on beside the setup, given that it reads these files.
Bytes stamp_of(const std::vector<config::FrameSource>& sources, const std::vector<std::string>& files) {
  Bytes stamp;
  for (const config::FrameSource& source : sources)
    stamp = std::move(stamp) + to_wire(source.shape) + to_wire(source.type) +
            to_wire(checksum(to_wire(source.metadata)));
  for (const std::string& file : files) {
    const FileStatus status = file_status(file).value_or(FileStatus{});
    stamp = std::move(stamp) + to_wire(std::pair(status.size, status.modified_ns));
  }
  return stamp;
}

void resolve_setup(const Job& job, const Inputs& inputs, MatrixCache& cache, Notices& notices) {
  Setup setup = job.setup;
  const matrix::Movement movement = plan_movement(job.input, inputs, setup);
  std::vector<config::FrameSource> sources;
  for (const DetectorInput& detector : inputs.detectors) sources.push_back(detector.source());
  if (cache.resolved && cache.given == setup &&
      cache.sources == stamp_of(sources, cache.resolved->files) + to_wire(movement))
    return;
  cache.resolved =
      std::make_shared<config::ResolvedSetup>(config::resolve(setup, sources, notices, movement));
  const Bytes plan = to_wire(*cache.resolved);
  cache.given = setup;
  cache.sources = stamp_of(sources, cache.resolved->files) + to_wire(movement);
  cache.key = checksum(plan);
  cache.plan_bytes = std::ssize(plan);
}

}  // namespace

void plan_work(PreparedJob& prepared, Index plan_bytes) {
  Outline& outline = prepared.outline;
  Work& work = prepared.work;
  const Inputs& inputs = prepared.inputs;
  Index pixels = 0;
  Index reader_bytes = 0;
  for (const DetectorInput& detector : inputs.detectors) {
    pixels = std::max(pixels, detector.stack.info().shape.pixels());
    reader_bytes = std::max(reader_bytes, detector.stack.info().reader_bytes);
  }
  // Where the reader fills its memory with decoded frames, clipping and the median make do with half as much.
  const Index memory = outline.read.memory_bytes;
  outline.robust_bytes = std::clamp(memory + memory / 2 - reader_bytes, memory / 2, memory);
  const auto engine_bytes = [&](Index rows) {
    return kernel::engine_bytes(prepared.resolved->rules, pixels, rows, outline.robust_bytes);
  };
  const Index rows = inputs.rows();
  outline.row_bytes = prepared.description.layout.row_bytes;
  outline.sums_frames = inputs.frames_per_row > 1 || inputs.detectors.size() > 1;
  work.batch = std::max<Index>(kernel::batch_frames / inputs.frames_per_row, 1);
  if (outline.collective)
    work.round_items = std::min(rows, std::max(round_budget / outline.row_bytes, work.batch));
  prepared.largest_group = outline.collective ? work.round_items : rows;

  Index open_rows = std::min(rows, work.batch);
  Index open_sums = 0;
  if (outline.sums_frames) {
    prepared.sums_bytes = engine_bytes(2) - engine_bytes(1);
    if (inputs.detectors.size() > 1) {
      // A task's rows wait for their last detector. That may be with a whole group, so each gets half of the
      // room.
      const Index fitting = summed_rows_budget / (outline.row_bytes + prepared.sums_bytes);
      open_rows = std::min(rows, std::clamp(fitting, 2 * work.batch, most_open_rows));
      work.max_task = ceil_div(open_rows, 2);
      if (open_rows < rows) prepared.largest_group = std::min(prepared.largest_group, work.max_task);
    }
    // Beside the blocks of a batch, one sum waits at each level of a row's tree, and one is in a message.
    const auto leaves = static_cast<std::size_t>(inputs.cut().blocks_per_row()) * inputs.detectors.size();
    const auto levels = static_cast<Index>(std::bit_width(leaves - 1));
    const Index batch_blocks = std::min(kernel::batch_frames, inputs.frames_per_row) / inputs.block_frames;
    open_sums =
        open_rows * static_cast<Index>(std::bit_width(inputs.detectors.size())) + batch_blocks + levels + 1;
  }
  const Index result_bytes = engine_bytes(open_sums) + (open_rows + 2 * work.round_items) * outline.row_bytes;
  outline.rank_bytes = plan_bytes + reader_bytes + result_bytes;
  outline.memory_remedy = reader_bytes > result_bytes ? "lower --read-memory"
                          : outline.collective        ? "lower --npt or --npt-azim, or use --write subfiles"
                                                      : "lower --npt or --npt-azim";
}

namespace {

/// The cached matrix, if every rank has it.
std::shared_ptr<Matrix> cached_matrix(Team& team, const MatrixCache& cache, std::uint64_t key) {
  std::shared_ptr<Matrix> found;
  for (const auto& matrix : {cache.built_alone, cache.built_together}) {
    if (matrix && matrix->key() == key) found = matrix;
  }
  const auto missing = team.gather(found ? 0 : 1);
  return team.from_root([&] { return std::count(missing.begin(), missing.end(), 1); }) == 0 ? found : nullptr;
}

}  // namespace

PreparedJob read_job(const Integration& job, MatrixCache& cache, const Observer& observer,
                     const OpenInputs& open) {
  Stopwatch watch;
  PreparedJob prepared;
  with_notices(observer, [&](Notices& notices) {
    prepared.inputs =
        open ? open(notices)
             : open_inputs(job.input, job.setup.multi_geometry, job.output.skip_bad_frames, notices);
    prepared.setup_phases.emplace_back("inputs", watch.lap());
    resolve_setup(job, prepared.inputs, cache, notices);
    prepared.resolved = cache.resolved;
    prepared.description = describe_result(job, prepared.inputs, *prepared.resolved, notices);
    std::vector<Analysis> analyses;
    for (const OutputSetup& output : job.setup.outputs) analyses.push_back(output.analysis);
    const NamedTexts& identity = prepared.description.identity;
    const Index without_steps = std::ssize(identity);
    prepared.planner = analysis::Planner(analyses, prepared.description);
    prepared.step_identity.assign(identity.begin() + without_steps, identity.end());
  });
  prepared.destination = {
      .path = job.output.path,
      .overwrite = true,
      .inputs = prepared.inputs.files + cache.resolved->files + job.setup_files + prepared.planner.files(),
      .raw = job.input.raw};
  prepared.outline.read = read_options(job.input);
  prepared.outline.dry_run = job.dry_run;
  prepared.outline.collective = job.output.mode == WriteMode::collective && !prepared.inputs.is_growing;
  prepared.outline.stall_timeout = job.output.stall_timeout;
  prepared.outline.matrix_key = cache.key;
  // A frame that needs its own matrix gains nothing from a batch, and is work enough for a task.
  const bool frames_go_singly = needs_matrix_for_each(cache.resolved->plan, cache.resolved->rules);
  if (frames_go_singly) prepared.inputs.block_frames = 1;
  plan_work(prepared, cache.plan_bytes + movement_bytes(*cache.resolved));
  if (frames_go_singly) prepared.work.batch = 1;
  prepared.setup_phases.emplace_back("recipe", watch.lap());
  return prepared;
}

PreparedJob open_job(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer,
                     const OpenInputs& open) {
  PreparedJob prepared;
  team.from_root([&] {
    team.timeout = job.output.stall_timeout;
    while_opening(team, job.input.paths, [&] { prepared = read_job(job, cache, observer, open); });
  });
  Stopwatch watch;
  Outline& outline = prepared.outline;
  team.broadcast(outline);
  team.timeout = outline.stall_timeout;
  prepared.matrix_room = check_memory(team, outline.rank_bytes, outline.memory_remedy);
  prepared.matrix = cached_matrix(team, cache, outline.matrix_key);
  if (!prepared.matrix)
    prepared.matrix = std::make_shared<Matrix>(team, outline.matrix_key, prepared.resolved.get());
  outline.row_bytes = team.from_root([&] {
    add_axes(prepared.description, prepared.matrix->axes());
    with_notices(observer,
                 [&](Notices& notices) { prepared.planner.lay_out(prepared.description, notices); });
    return prepared.description.layout.row_bytes;
  });
  prepared.setup_phases.emplace_back("axes", watch.lap());
  return prepared;
}

void build_matrix(Team& team, PreparedJob& prepared, MatrixCache& cache, const Observer& observer) {
  const Stopwatch watch;
  if (!prepared.matrix->built()) {
    auto& slot = team.size() > 1 ? cache.built_together : cache.built_alone;
    if (slot) std::exchange(slot, nullptr)->release();
    prepared.matrix->build(team, prepared.matrix_room);
    slot = prepared.matrix;
    if (team.is_root() && slot->slabs().private_copies)
      observer.notice(
          "the ranks cannot share the matrix, so every rank keeps a copy of its own; ringfold doctor says "
          "why");
  }
  prepared.steps = team.from_root([&] {
    analysis::Plan plan;
    with_notices(observer, [&](Notices& notices) {
      plan = prepared.planner.finish(prepared.description, prepared.matrix->correlations(), notices);
    });
    return plan;
  });
  prepared.setup_phases.emplace_back("matrix", watch.seconds());
}

}  // namespace ringfold::job
