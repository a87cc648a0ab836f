#include "job/integrate/job.hpp"

#include "io/results/space.hpp"
#include "io/results/status.hpp"
#include "io/results/takeover.hpp"
#include "job/integrate/row_integrator.hpp"
#include "job/integrate/stages.hpp"
#include "job/pass/contents.hpp"
#include "job/pass/opening.hpp"
#include "job/pass/stack_source.hpp"
#include "job/pass/suspect_pixels.hpp"

namespace ringfold::job {
namespace {

void report_pixels(PreparedJob& prepared, const Observer& observer) {
  const config::ResolvedSetup& resolved = *prepared.resolved;
  // Beside building a matrix the look costs little. A campaign's later datasets must not pay for it again.
  const Look look = prepared.matrix->built() ? Look::brief : Look::thorough;
  for (std::size_t k = 0; k < resolved.masking.size(); ++k) {
    observer.notice(resolved.masking[k]);
    const auto mask = resolved.plan.outputs[0].maps[k].mask;
    note_suspect_pixels(prepared.inputs.detectors[k].stack,
                        mask ? std::span(resolved.plan.masks[*mask]) : std::span<const std::uint8_t>(),
                        resolved.invalid[k], look, observer);
  }
}

}  // namespace

void check_start(Team& team, const Integration& job, const Observer& observer) {
  const results::OpenOptions options = open_options(job.output);
  team.from_root([&] {
    if (options.mode == WriteMode::collective && !team.writes_collectively())
      throw Refused("--write collective needs MPI, which this job runs without; use --write subfiles");
    team.timeout = job.output.stall_timeout;
    while_opening(team, job.input.paths, [&] {
      results::check_destination({.path = job.output.path, .overwrite = true, .inputs = job.input.paths});
      if (!job.dry_run) results::clear_dead_lock(job.output.path, options.resume, observer);
      results::check_output_path(job.output.path, options);
    });
  });
}

Report run_job(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer) {
  Stages only;
  check_start(team, job, observer);
  if (const auto failure = attempt([&] { run_stage(team, job, cache, observer, only); }))
    give_up(only.output.get(), *failure);
  return std::move(only.report);
}

void run_stage(Team& team, const Integration& job, MatrixCache& cache, const Observer& observer,
               Stages& stages) {
  Report& report = stages.report;
  results::OpenOptions options = open_options(job.output);
  options.open_ended = stages.next_round != nullptr;
  const bool goes_on = options.holds_lock = stages.output != nullptr;
  PreparedJob prepared = open_job(team, job, cache, observer, stages.inputs);
  team.from_root([&] {
    results::check_destination(prepared.destination);
    check_report_path(job.output.report, prepared.destination);
  });
  read_contents(team, job.output.path, options, prepared.description, prepared.inputs, prepared.outline.read,
                goes_on ? Observer{.progress = observer.progress} : observer,
                job.dry_run ? ContentCheck::dry_run : ContentCheck::all);
  // The output is opened only after the matrix is built, so that a matrix which is refused leaves no trace.
  const bool is_finished = team.from_root([&] {
    report.output = job.output.path;
    report.rows = prepared.inputs.rows();
    report.frames = prepared.inputs.frames_in({0, report.rows});
    const results::OutputState state = results::check_output(job.output.path, prepared.description, options);
    results::check_space(job.output.path, prepared.description, options.mode, state, observer);
    return state == results::OutputState::finished;
  });
  if (!is_finished || prepared.outline.dry_run) {
    team.from_root([&] {
      if (!goes_on) report_pixels(prepared, observer);
    });
    build_matrix(team, prepared, cache, observer);
  }
  if (prepared.outline.dry_run) {
    if (team.is_root()) report.text = plan_text(job, prepared, team.size());
    return;
  }

  report.matrix_bytes = prepared.matrix->bytes();
  report.setup_phases = prepared.setup_phases;
  const auto plan = [&](std::span<const Range> rows) {
    return PassPlan{.order = prepared.inputs.order(rows, prepared.largest_group),
                    .work = prepared.work,
                    .sums_bytes = prepared.sums_bytes};
  };
  const auto source = [&] {
    return std::make_unique<StackSource>(prepared.inputs, prepared.outline.read, io::Hashing::along);
  };
  const auto consumer = [&] {
    if (!prepared.matrix->built())
      throw Failed("{} changed while the job was starting; run it again", report.output);
    return std::make_unique<RowIntegrator>(prepared);
  };
  ResumableJob resumable{job.output, prepared.description, plan, source, consumer};
  resumable.held = &stages.output;
  if (stages.next_round)
    resumable.next_round = [&](auto& rows, const Observer& alive) {
      return stages.next_round(prepared, rows, alive);
    };
  run_resumable(team, resumable, observer, report);
  if (stages.next_round) return;
  stages.output.reset();
  close_report(team, report, job.output.report);
}

JobStatus job_status(Team& team, const Integration& job, MatrixCache& cache, bool only_if_done,
                     const Observer& observer) {
  using State = JobStatus::State;
  PreparedJob prepared;
  const double timeout = std::exchange(team.timeout, job.output.stall_timeout);
  const auto failure =
      attempt([&] { while_opening(team, job.input.paths, [&] { prepared = read_job(job, cache, {}); }); });
  team.timeout = timeout;
  if (failure) failure->raise();
  const Inputs& inputs = prepared.inputs;
  JobStatus found{.frames = inputs.frames_in({0, inputs.rows()}),
                  .pixels = inputs.info().shape.pixels(),
                  .matrix_key = cache.key};
  if (!file_exists(directory_of(job.output.path))) return found;  // A campaign makes the folder.
  results::check_destination(prepared.destination);
  results::RunStatus status;
  const bool has_run = !attempt([&] { status = results::run_status(job.output.path); });
  if (Team alone; has_run && !status.is_alive()) {
    read_contents(alone, job.output.path, {.mode = job.output.mode, .resume = true}, prepared.description,
                  prepared.inputs, prepared.outline.read, observer,
                  only_if_done ? ContentCheck::if_finished : ContentCheck::all);
  }
  const auto check = [&](bool overwrite) {
    return results::check_output(job.output.path, prepared.description,
                                 {.mode = job.output.mode, .resume = true, .overwrite = overwrite});
  };
  constexpr std::array states{State::missing, State::partial, State::done, State::changed, State::changed};
  found.state =
      has_run && status.is_alive() ? State::running : states.at(static_cast<std::size_t>(check(true)));
  if (found.state == State::changed) {
    const auto refusal = attempt([&] { check(false); });
    found.detail =
        refusal ? refusal->message : "the input has more frames or other motors now; its rows are kept";
  } else if (has_run) {
    found.frames_done = inputs.frames_in({0, std::min(status.done, inputs.rows())});
    found.frames_skipped = status.skipped;
    found.detail = status.job.error;
  }
  return found;
}

}  // namespace ringfold::job
