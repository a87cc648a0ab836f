#include "job/integrate/job.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "io/results/status.hpp"
#include "job/integrate/memory.hpp"
#include "job/integrate/plan_text.hpp"
#include "job/integrate/rows.hpp"
#include "job/integrate/setup.hpp"
#include "mpi/collective_writer.hpp"
#include "mpi/io_hints.hpp"
#include "mpi/session.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job {
namespace {

/// One run of a job, from the opening of its output to the finished result.
class Run {
 public:
  Run(mpi::Communicator& ranks, Job& job, const Observer& observer, Report& report)
      : ranks_(ranks), job_(job), settings_(job.outline.settings), observer_(observer), report_(report) {
    const Stopwatch watch;
    finished_ = ranks.from_root([&] {
      output_ = std::make_unique<results::Output>(settings_.output, job.description, settings_.open);
      if (!output_->finished()) target_ = output_->target();
      return output_->finished();
    });
    ranks.broadcast(target_);
    job.setup_phases.emplace_back("output", watch.seconds());
  }

  bool was_finished() const { return finished_; }
  Index skipped_rows() const { return finished_ && output_ ? output_->summary().skipped : skipped_rows_; }

  void find_rows_left() {
    if (!job_.matrix->built())
      throw Failed("{} changed while the job was starting; run it again", settings_.output);
    const Stopwatch watch;
    std::vector<results::Part> parts;
    if (ranks_.from_root([&] { return !(parts = output_->parts()).empty(); })) {
      Farm farm;
      farm.work = one_by_one(std::ssize(parts));
      farm.describe = [&](Range item) { return to_wire(parts[item.begin]); };
      farm.perform = [&](Range, ByteView part, const Pulse&) {
        return to_wire(results::check_part(target_, from_wire<results::Part>(part)));
      };
      farm.collect = [&](Range item, ByteView rows) {
        output_->add_checked(parts[item.begin], from_wire<std::vector<Range>>(rows));
      };
      run_farm(ranks_, farm, keeping_alive());
    }
    ranks_.from_root([&] {
      const auto rows = output_->rows_left();
      for (const Range& range : rows) frames_left_ += job_.inputs.frames_in(range);
      lister_ = std::make_unique<RowLister>(job_.inputs, job_.outline, rows, observer_);
      const Index kept = job_.outline.frames - frames_left_;
      if (kept > 0)
        observer_.notice(fmt::format("resuming: {} of {} frames are done", kept, job_.outline.frames));
    });
    job_.setup_phases.emplace_back("resume", watch.seconds());
  }

  void integrate() {
    const auto locations = ranks_.gather(mpi::location());
    FarmResult result = settings_.collective() ? integrate_collectively() : integrate_into_subfiles();
    for (std::size_t rank = 0; rank < locations.size(); ++rank) {
      report_.ranks.push_back(describe_rank(locations[rank], result.ranks[rank], rank == 0));
    }
    report_.frames_integrated = frames_done_;
    report_.tasks_reissued = result.reissued;
  }

  void merge() {
    Stopwatch watch;
    results::MergePlan plan;
    const bool shared = ranks_.from_root([&] {
      mpi::throw_if_stop_requested();
      plan = output_->begin_merge();
      return plan.any_host || on_one_host();
    });
    Farm farm;
    farm.work = one_by_one(std::ssize(plan.subfiles));
    farm.work.reissue = false;
    farm.describe = [&](Range item) { return to_wire(plan.subfiles[item.begin]); };
    farm.perform = [&](Range, ByteView name, const Pulse&) {
      return to_wire(results::merge_subfile(target_, from_wire<std::string>(name)));
    };
    farm.collect = [&](Range, ByteView rows) { add_merged(from_wire<std::vector<Range>>(rows)); };
    if (shared) run_farm(ranks_, farm, keeping_alive());
    ranks_.from_root([&] {
      mpi::Communicator alone;
      if (!shared) run_farm(alone, farm, keeping_alive());
      report_.merge_phases.emplace_back("copy", watch.lap());
      skipped_rows_ = output_->finish(merged_).skipped;
      report_.merge_phases.emplace_back("finish", watch.lap());
    });
  }

  /// Leaves the run resumable, and says so where there is something to resume.
  [[noreturn]] void give_up(mpi::Failure failure) {
    const bool interrupted = failure.code == ExitCode::interrupted;
    if (output_) output_->suspend(interrupted ? "" : failure.message);
    if (interrupted) failure.message += "; finished work is kept, and --resume does the rest";
    failure.raise();
  }

 private:
  static Work one_by_one(Index items) {
    Work work;
    work.todo = {{0, items}};
    work.max_task = 1;
    return work;
  }

  bool on_one_host() const {
    return std::all_of(report_.ranks.begin(), report_.ranks.end(),
                       [](const RankReport& rank) { return rank.location.host == mpi::location().host; });
  }

  /// For the farms before and after the integration, whose items are not frames.
  Observer keeping_alive() {
    return {observer_.notice, [this](const Progress&) { output_->note_progress(rows_done_); }};
  }

  void add_merged(const std::vector<Range>& rows) { merged_.insert(merged_.end(), rows.begin(), rows.end()); }

  FarmResult integrate_into_subfiles() {
    std::unique_ptr<results::RowWriter> writer;
    ranks_.together(
        [&] { writer = std::make_unique<results::RowWriter>(target_, ranks_.rank(), ranks_.size()); });
    return farm_rows([&](auto labels, ByteView rows) { writer->write(labels, rows); },
                     [&] { writer->close(); }, {});
  }

  FarmResult integrate_collectively() {
    const auto all_at_once = [&](const std::function<void()>& step) {
      ranks_.together([&] {
        const mpi::Deadline deadline(ranks_, "all were writing together");
        step();
      });
    };
    std::unique_ptr<results::CollectiveWriter> writer;
    all_at_once([&] {
      writer = std::make_unique<results::CollectiveWriter>(target_, ranks_.native(), mpi::io_hints(),
                                                           ranks_.rank(), ranks_.size());
    });
    FarmResult result;
    const auto failure = mpi::attempt([&] {
      result = farm_rows([&](auto labels, ByteView rows) { writer->write(labels, rows); }, [] {},
                         [&] { writer->write_round(); });
    });
    // Closing writes what is still buffered, so it is worth doing after a failure too.
    const auto closing = mpi::attempt([&] { all_at_once([&] { writer->close(); }); });
    if (failure) failure->raise();
    if (closing) closing->raise();
    std::vector<Range> verified;
    ranks_.together([&] { verified = writer->verify(); });
    for (const auto& rows : ranks_.gather(verified)) add_merged(rows);
    return result;
  }

  FarmResult farm_rows(const RowMaker::Store& store, const std::function<void()>& close,
                       const std::function<void()>& write_round) {
    std::unique_ptr<RowMaker> maker;
    ranks_.together([&] {
      maker = std::make_unique<RowMaker>(job_.outline, job_.matrix->engine(job_.outline.sums_frames), store);
    });
    const auto timed_write = [&](const std::function<void()>& step) {
      const Stopwatch watch;
      step();
      maker->times().write += watch.seconds();
    };
    Farm farm;
    if (lister_) farm.work = lister_->work();
    farm.describe = [&](Range items) { return lister_->describe(items); };
    farm.weigh = [&](Range items) { return lister_->frames_of(items); };
    farm.prefetch = [&](ByteView task) { maker->announce(task); };
    farm.perform = [&](Range, ByteView, const Pulse& pulse) { return maker->perform(pulse); };
    farm.collect = [&](Range items, ByteView result) {
      lister_->collect(result);
      rows_done_ += items.size();
      frames_done_ += lister_->frames_of(items);
    };
    farm.write_round = [&] { timed_write(write_round); };
    farm.finish = [&] {
      timed_write(close);
      return to_wire(maker->times());
    };
    const auto progress = [&](const Progress& rows) {
      output_->note_progress(rows_done_);
      observer_.progress({frames_done_, frames_left_, rows.seconds});
    };
    return run_farm(ranks_, farm, {observer_.notice, progress});
  }

  RankReport describe_rank(const mpi::Location& location, const RankWork& work, bool is_root) const {
    const RowTimes times = work.stalled ? RowTimes{} : from_wire<RowTimes>(work.parting);
    return {location,
            work.items,
            work.tasks,
            work.stalled,
            {{"list", is_root ? lister_->listing_seconds() : 0},
             {"read", times.read},
             {"integrate", times.integrate},
             {"write", times.write},
             {"wait", work.waiting_seconds}}};
  }

  mpi::Communicator& ranks_;
  Job& job_;
  const Settings& settings_;
  const Observer& observer_;
  Report& report_;
  results::Target target_;
  bool finished_ = false;

  // On the root only.
  std::unique_ptr<results::Output> output_;
  std::unique_ptr<RowLister> lister_;
  std::vector<Range> merged_;
  Index frames_left_ = 0;
  Index frames_done_ = 0;
  Index rows_done_ = 0;
  Index skipped_rows_ = 0;
};

void carry_out(mpi::Communicator& ranks, Job& job, const Observer& observer, Report& report,
               Stopwatch watch) {
  Run run(ranks, job, observer, report);
  if (run.was_finished()) {
    report.outcome = Report::Outcome::already_finished;
    report.phases = {{"setup", watch.lap()}, {"integrate", 0}, {"merge", 0}};
    for (const auto& location : ranks.gather(mpi::location()))
      report.ranks.push_back({location, 0, 0, false, {}});
  } else {
    const mpi::DeferStop until_flushed;
    const auto failure = mpi::attempt([&] {
      run.find_rows_left();
      report.phases.emplace_back("setup", watch.lap());
      run.integrate();
      report.phases.emplace_back("integrate", watch.lap());
      run.merge();
      report.phases.emplace_back("merge", watch.lap());
    });
    if (failure) run.give_up(*failure);
  }
  report.frames_skipped = run.skipped_rows();
  const auto peaks = ranks.gather(peak_memory());
  auto peak = peaks.begin();
  for (RankReport& rank : report.ranks) {
    if (!rank.stalled && peak != peaks.end()) rank.peak_bytes = *peak++;
  }
}

JobState::Kind kind_of(results::Standing standing) {
  if (standing == results::Standing::unfinished) return JobState::Kind::partial;
  if (standing == results::Standing::finished) return JobState::Kind::finished;
  return standing == results::Standing::changed ? JobState::Kind::changed : JobState::Kind::absent;
}

}  // namespace

Report run_job(mpi::Communicator& ranks, const Arguments& arguments, MatrixCache& cache,
               const Observer& observer) {
  const Stopwatch watch;
  ranks.from_root([&] {
    const Settings settings = read_settings(arguments);
    ranks.set_patience(settings.stall_timeout);
    if (settings.output.empty()) throw Refused("name the result with -o FILE");
    results::check_output_path(settings.output, settings.open);
  });
  Job job = open_job(ranks, arguments, cache, observer);
  const Settings& settings = job.outline.settings;
  // The output is opened only after the matrix is built, so that a matrix which is refused leaves no trace.
  const results::Standing standing = ranks.from_root([&] {
    check_report_path(settings.report, job);
    return results::check_output(settings.output, job.description, settings.open);
  });
  if (standing != results::Standing::finished || settings.dry_run) build_matrix(ranks, job, cache, observer);

  Report report;
  report.output = settings.output;
  report.frames = job.outline.frames;
  report.rows = job.outline.rows;
  report.simd = kernel::simd_target();
  report.matrix_bytes = job.matrix->slabs().bytes();
  if (settings.dry_run) {
    report.outcome = Report::Outcome::dry_run;
    if (ranks.is_root()) report.plan = plan_text(job, ranks.size());
    return report;
  }
  carry_out(ranks, job, observer, report, watch);
  report.setup_phases = job.setup_phases;
  report.seconds = watch.seconds();
  std::tie(report.frames_integrated, report.frames_skipped) = ranks.from_root([&] {
    if (!settings.report.empty()) replace_file(settings.report, report_json(report));
    return std::pair(report.frames_integrated, report.frames_skipped);
  });
  return report;
}

JobState job_state(const Arguments& arguments, MatrixCache& cache) {
  const Job job = read_job(arguments, cache, {});
  const std::string& output = job.outline.settings.output;
  JobState state;
  state.frames = job.outline.frames;
  state.pixels = job.outline.pixels;
  results::RunStatus status;
  const bool has_run = !mpi::attempt([&] { status = results::run_status(output); });
  results::OpenOptions options{job.outline.settings.open.mode, true, true};
  state.kind = has_run && status.is_alive()
                   ? JobState::Kind::running
                   : kind_of(results::check_output(output, job.description, options));
  if (state.kind == JobState::Kind::changed) {
    options.overwrite = false;
    const auto refusal = mpi::attempt([&] { results::check_output(output, job.description, options); });
    state.detail = refusal ? refusal->message : "";
  } else if (has_run) {
    state.frames_done = job.inputs.frames_in({0, std::min(status.done, job.outline.rows)});
    state.frames_skipped = status.skipped;
    state.detail = status.job.error;
  }
  return state;
}

}  // namespace ringfold::job
