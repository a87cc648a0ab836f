#include "job/integrate/setup.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "job/integrate/description.hpp"
#include "job/integrate/memory.hpp"

namespace ringfold::job {
namespace {

constexpr Index summed_rows_budget = Index{64} << 20;
constexpr Index round_budget = Index{64} << 20;
constexpr Index most_open_rows = 4096;

std::vector<config::Input> recipe_inputs(const Inputs& inputs) {
  std::vector<config::Input> result;
  for (const DetectorInput& detector : inputs.detectors) {
    const io::StackInfo& info = detector.stack.info();
    result.push_back({detector.stack.files().front().path, info.shape, info.metadata.pixel_mask,
                      info.metadata.geometry, info.metadata.flat_applied});
  }
  return result;
}

/// All that the recipe depends on, given that it reads these files.
Bytes recipe_sources(const Arguments& arguments, const Inputs& inputs,
                     const std::vector<std::string>& files) {
  std::vector<Bytes> parts;
  for (const auto& option : arguments.options) {
    if (option.first != "output" && option.first != "report") parts.push_back(to_wire(option));
  }
  for (const DetectorInput& detector : inputs.detectors) {
    const io::StackInfo& info = detector.stack.info();
    const auto& mask = info.metadata.pixel_mask;
    parts.push_back(
        to_wire(std::pair(info.shape, mask ? checksum(std::as_bytes(std::span(mask->values))) : 0)));
    parts.push_back(to_wire(std::pair(info.metadata.geometry, info.metadata.flat_applied)));
  }
  for (const std::string& file : files) {
    const FileStatus status = file_status(file).value_or(FileStatus{});
    parts.push_back(to_wire(std::pair(status.size, status.modified_ns)));
  }
  return to_wire(parts);
}

void resolve_recipe(const Arguments& arguments, const Inputs& inputs, MatrixCache::State& cache,
                    Notices& notices) {
  if (cache.recipe && cache.recipe_sources == recipe_sources(arguments, inputs, cache.recipe->files)) return;
  auto recipe = std::make_shared<config::Recipe>(config::resolve(arguments, recipe_inputs(inputs), notices));
  const Bytes plan = to_wire(recipe->plan);
  cache.plan_bytes = std::ssize(plan);
  cache.recipe_key = checksum(plan, checksum(to_wire(std::pair(recipe->rules, recipe->invalid))));
  cache.recipe_sources = recipe_sources(arguments, inputs, recipe->files);
  cache.recipe = std::move(recipe);
}

/// Summed rows are all open until their task ends, so memory limits the task.
Index rows_summed_at_once(const Outline& outline) {
  const auto engine = [&](Index rows) { return kernel::engine_bytes(outline.rules, outline.pixels, rows); };
  const Index per_row = outline.row_bytes + engine(2) - engine(1);
  return std::clamp(summed_rows_budget / per_row, 2 * outline.batch_rows, most_open_rows);
}

void complete_outline(Job& job) {
  Outline& outline = job.outline;
  const Inputs& inputs = job.inputs;
  outline.rules = job.recipe->rules;
  outline.row_bytes = job.description.layout.row_bytes;
  for (const DetectorInput& detector : inputs.detectors) {
    outline.pixels = std::max(outline.pixels, detector.stack.info().shape.pixels());
    outline.reader_bytes = std::max(outline.reader_bytes, detector.stack.info().reader_bytes);
  }
  outline.rows = inputs.rows();
  outline.frames = inputs.frames_in({0, outline.rows});
  outline.sums_frames = inputs.frames_per_row > 1 || inputs.detectors.size() > 1;
  outline.batch_rows = std::max<Index>(kernel::batch_frames / inputs.frames_per_row, 1);
  outline.open_rows =
      std::min(outline.rows, outline.sums_frames ? rows_summed_at_once(outline) : outline.batch_rows);
  if (outline.settings.collective()) {
    outline.round_rows =
        std::min(outline.rows, std::max(round_budget / outline.row_bytes, outline.batch_rows));
  }
}

/// The cached matrix, if every rank has it.
std::shared_ptr<Matrix> cached_matrix(const mpi::Communicator& ranks, const MatrixCache::State& cache,
                                      std::uint64_t key) {
  std::shared_ptr<Matrix> found;
  for (const auto& matrix : {cache.built_alone, cache.built_together}) {
    if (matrix && matrix->key() == key) found = matrix;
  }
  const auto missing = ranks.gather(found ? 0 : 1);
  return ranks.from_root([&] { return std::count(missing.begin(), missing.end(), 1); }) == 0 ? found
                                                                                             : nullptr;
}

}  // namespace

MatrixCache::MatrixCache() : state_(std::make_unique<State>()) {}
MatrixCache::~MatrixCache() = default;

Job read_job(const Arguments& given, MatrixCache& cache, const Observer& observer) {
  Stopwatch watch;
  Job job;
  Notices notices;
  // What was noticed before an error often explains it.
  const auto failure = mpi::attempt([&] {
    const Arguments arguments = config::with_config(given, notices);
    job.outline.settings = read_settings(arguments);
    job.inputs = open_inputs(arguments, job.outline.settings.skip_bad_frames, notices);
    job.setup_phases.emplace_back("inputs", watch.lap());

    resolve_recipe(arguments, job.inputs, cache.state(), notices);
    job.recipe = cache.state().recipe;
    job.outline.recipe_key = cache.state().recipe_key;
    job.outline.plan_bytes = cache.state().plan_bytes;
    job.description = describe_result(arguments, job.inputs, *job.recipe, notices);
    complete_outline(job);
    job.setup_phases.emplace_back("recipe", watch.lap());
  });
  for (const std::string& notice : notices) observer.notice(notice);
  if (failure) failure->raise();
  return job;
}

Job open_job(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache,
             const Observer& observer) {
  Job job;
  ranks.from_root([&] { job = read_job(arguments, cache, observer); });
  Stopwatch watch;
  ranks.broadcast(job.outline);
  ranks.set_patience(job.outline.settings.stall_timeout);
  job.matrix_room = check_memory(ranks, job.outline);
  job.matrix = cached_matrix(ranks, cache.state(), job.outline.recipe_key);
  if (!job.matrix) job.matrix = std::make_shared<Matrix>(ranks, job.outline.recipe_key, job.recipe.get());
  if (ranks.is_root()) add_axes(job.description, job.matrix->axes());
  job.setup_phases.emplace_back("axes", watch.lap());
  return job;
}

void check_report_path(const std::string& report, const Job& job) {
  if (report.empty()) return;
  const auto existing = file_status(report);
  if ((existing && !existing->is_regular) || access(directory_of(report).c_str(), W_OK) != 0) {
    throw Refused("{}: the report cannot be written there; name a file in a folder that you can write to",
                  report);
  }
  const auto whole = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (whole(report) == whole(job.outline.settings.output)) {
    throw Refused("{} is both the result and the report; give the report another name", report);
  }
  const auto is_report = [&](const std::string& input) {
    return existing && file_status(input).value_or(FileStatus{}).same_file(*existing);
  };
  for (const auto* inputs : {&job.description.files, &job.description.other_inputs}) {
    if (std::any_of(inputs->begin(), inputs->end(), is_report)) {
      throw Refused("{} is an input, and the report would replace it; give the report another name", report);
    }
  }
}

void build_matrix(const mpi::Communicator& ranks, Job& job, MatrixCache& cache, const Observer& observer) {
  const Stopwatch watch;
  if (!job.matrix->built()) {
    auto& slot = ranks.size() > 1 ? cache.state().built_together : cache.state().built_alone;
    if (slot) std::exchange(slot, nullptr)->release();
    job.matrix->build(ranks, job.matrix_room);
    slot = job.matrix;
    if (ranks.is_root() && job.matrix->slabs().short_of_shared_memory()) {
      observer.notice("/dev/shm has no room for the matrix, so every rank keeps a copy of its own");
    }
  }
  job.setup_phases.emplace_back("matrix", watch.seconds());
}

void prepare_matrix(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache) {
  const Observer quiet;
  Job job = open_job(ranks, arguments, cache, quiet);
  build_matrix(ranks, job, cache, quiet);
  cache.state().recipe = nullptr;  // The first real job resolves it again, and its notices are then heard.
}

}  // namespace ringfold::job
