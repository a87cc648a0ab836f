#include "job/pass/resumable.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job {
namespace {

class Run {
 public:
  Run(Team& team, const ResumableJob& job, const Observer& observer, Report& report)
      : team_(team),
        job_(job),
        observer_(observer),
        report_(report),
        output_(job.held != nullptr ? *job.held : own_output_),
        goes_on_(output_ != nullptr) {
    const Stopwatch watch;
    report.was_finished = team.from_root([&] {
      results::OpenOptions options = open_options(job.output);
      options.open_ended = job.next_round != nullptr;
      if (goes_on_) {
        output_->reopen(job.description, options);
      } else {
        output_ = std::make_unique<results::Output>(job.output.path, job.description, options);
      }
      if (!output_->finished()) target_ = output_->target();
      report.rows_skipped = output_->summary().skipped;
      return output_->finished();
    });
    team.broadcast(target_);
    report.setup_phases.emplace_back("output", watch.seconds());
  }

  void make_rows() {
    const Stopwatch watch;
    check_earlier_work();
    std::unique_ptr<Source> source;
    std::unique_ptr<RowConsumer> consumer;
    std::vector<Range> rows;
    team_.together([&] {
      source = job_.source();
      consumer = job_.consumer();
      if (!team_.is_root()) return;
      plan(rows = output_->rows_left(), *source);
      if (frames_left_ < report_.frames && !goes_on_)
        observer_.notice(
            fmt::format("resuming: {} of {} frames are done", report_.frames - frames_left_, report_.frames));
      if (frames_left_ > 0 && output_->arithmetic_version() != job_.description.arithmetic_version)
        observer_.notice(fmt::format(
            "this run began with arithmetic version {} and goes on with version {}, so its rows may differ "
            "in "
            "rounding from those of a fresh run; use --overwrite without --resume if all must be alike",
            output_->arithmetic_version(), job_.description.arithmetic_version));
    });
    report_.setup_phases.emplace_back("resume", watch.seconds());
    job_.prepare(target_, keeping_alive(observer_));
    report_.end_phase("setup");
    if (target_.mode == WriteMode::collective) {
      pass_collectively(*source, *consumer);
    } else {
      results::RowWriter writer(target_, team_.rank(), team_.size());
      consumer->write = [&](auto labels, ByteView rows) { writer.write(labels, rows); };
      if (job_.next_round) {
        pass_in_rounds(*source, *consumer, writer, rows);
      } else {
        consumer->on_finish = [&] { writer.close(); };
        pass_until_whole(*source, *consumer);
      }
    }
    report_.end_phase("integrate");
  }

  void merge() {
    Stopwatch watch;
    results::MergePlan plan;
    const bool shared = team_.from_root([&] {
      throw_if_stop_requested();
      plan = output_->begin_merge();
      const auto is_here = [&](const RankReport& rank) {
        return rank.location.host == team_.location().host;
      };
      return plan.any_host || std::all_of(report_.ranks.begin(), report_.ranks.end(), is_here);
    });
    Farm farm = one_by_one(plan.subfiles);
    farm.work.reissue = false;
    farm.perform = [&](Range, ByteView name, const Heartbeat& heartbeat) {
      return to_wire(results::merge_subfile(target_, from_wire<std::string>(name), heartbeat));
    };
    farm.collect = [&](Range, ByteView rows) {
      merged_ = std::move(merged_) + from_wire<std::vector<Range>>(rows);
    };
    if (shared) run_farm(team_, farm, keeping_alive({}));
    team_.from_root([&] {
      if (!shared) run_farm(*team_.alone(), farm, keeping_alive({}));
      report_.merge_phases.emplace_back("copy", watch.lap());
      report_.rows_skipped = output_->finish(merged_).skipped;
      report_.merge_phases.emplace_back("finish", watch.lap());
    });
  }

  results::Output* output() const { return output_.get(); }

 private:
  template <class Item>
  static Farm one_by_one(const std::vector<Item>& items) {
    Farm farm;
    farm.work.todo = {{0, std::ssize(items)}};
    farm.work.max_task = 1;
    farm.describe = [&items](Range item) { return to_wire(items[item.begin]); };
    return farm;
  }

  PassPlan plan_of(std::span<const Range> rows) const {
    PassPlan plan = job_.plan(rows);
    plan.skip_bad_frames = job_.output.skip_bad_frames;
    plan.resumable = true;
    return plan;
  }

  void plan(std::span<const Range> rows, const Source& source) {
    plan_ = plan_of(rows);
    frames_left_ = 0;
    for (const Index row : plan_.order.rows) frames_left_ += source.frames_in(row);
  }

  /// A stalled host may have taken finished rows with it, which were still in its cache.
  void pass_until_whole(Source& source, RowConsumer& consumer) {
    int ranks = team_.size();
    run_pass(team_, source, consumer, plan_, keeping_alive(observer_), report_);
    while (team_.size() < ranks) {
      ranks = team_.size();
      team_.from_root([&] { output_->list_new_parts(); });
      check_earlier_work();
      PassPlan lost;
      const bool is_whole = team_.from_root([&] {
        lost = plan_of(output_->rows_left());
        if (lost.order.rows.empty()) return true;
        observer_.notice(fmt::format("making {} again, since not all that a stalled rank made has arrived",
                                     counted(std::ssize(lost.order.rows), "row")));
        return false;
      });
      if (is_whole) return;
      Report again;
      run_pass(team_, source, consumer, lost, keeping_alive({observer_.notice}), again);
    }
  }

  void pass_in_rounds(Source& source, RowConsumer& consumer, results::RowWriter& writer,
                      std::vector<Range>& rows) {
    // NFS shows other hosts nothing of what has not been flushed.
    if (is_on_nfs(target_.folder)) consumer.on_finish = [&] { writer.flush(); };
    const Observer alive = keeping_alive(observer_);
    const auto failure = attempt([&] {
      while (job_.next_round(rows, alive)) {
        team_.from_root([&] { plan(rows, source); });
        run_pass(team_, source, consumer, plan_, alive, report_);
      }
    });
    team_.together([&] { writer.close(); });
    if (failure) failure->raise();
  }

  /// `status` hears of all progress, and `listener` too.
  Observer keeping_alive(const Observer& listener) {
    return {observer_.notice, [this, tell = listener.progress](const Progress& progress) {
              output_->note_progress(std::ssize(plan_.order.rows) * report_.frames_done /
                                     std::max<Index>(frames_left_, 1));
              tell(progress);
            }};
  }

  void check_earlier_work() {
    std::vector<results::Part> parts;
    if (team_.from_root([&] { return (parts = output_->parts()).empty(); })) return;
    Farm farm = one_by_one(parts);
    farm.perform = [&](Range, ByteView part, const Heartbeat& heartbeat) {
      return to_wire(results::check_part(target_, from_wire<results::Part>(part), heartbeat));
    };
    farm.collect = [&](Range item, ByteView rows) {
      output_->add_checked(parts[item.begin], from_wire<std::vector<Range>>(rows));
    };
    run_farm(team_, farm, keeping_alive({}));
  }

  void pass_collectively(Source& source, RowConsumer& consumer) {
    const auto all_at_once = [&](const std::function<void()>& step) {
      if (team_.size() == 1) return step();
      team_.together([&] { team_.within_timeout("all were writing together", step); });
    };
    std::unique_ptr<results::CollectiveWriter> writer;
    all_at_once([&] { writer = team_.open_collective_writer(target_); });
    consumer.write = [&](auto labels, ByteView rows) { writer->write(labels, rows); };
    consumer.on_round = [&] { writer->write_round(); };
    const auto failure =
        attempt([&] { run_pass(team_, source, consumer, plan_, keeping_alive(observer_), report_); });
    // Closing writes what is still buffered, so it is worth doing after a failure too.
    const auto closing = attempt([&] { all_at_once([&] { writer->close(); }); });
    if (failure) failure->raise();
    if (closing) closing->raise();
    std::vector<Range> verified;
    team_.together([&] { verified = writer->verify(); });
    for (const auto& rows : team_.gather(verified)) merged_ = std::move(merged_) + rows;
  }

  Team& team_;
  const ResumableJob& job_;
  const Observer& observer_;
  Report& report_;
  results::Target target_;

  // On the root only.
  std::unique_ptr<results::Output> own_output_;
  std::unique_ptr<results::Output>& output_;
  bool goes_on_;  ///< From an earlier stage of this job.
  PassPlan plan_;
  Index frames_left_ = 0;
  std::vector<Range> merged_;
};

}  // namespace

void RowConsumer::store(std::span<const results::RowLabel> labels) {
  // A row that stops the run stays unwritten, or a later merge would call the result whole.
  const auto is_pending = [](const results::RowLabel& label) {
    return label.status == results::RowStatus::pending;
  };
  for (auto from = labels.begin(); from != labels.end();) {
    const auto to = std::find_if(from, labels.end(), is_pending);
    if (from != to)
      write({from, to}, rows().subspan((from - labels.begin()) * row_bytes_, (to - from) * row_bytes_));
    from = std::find_if_not(to, labels.end(), is_pending);
  }
}

results::OpenOptions open_options(const Output& output) {
  return {.mode = output.mode, .resume = output.resume, .overwrite = output.overwrite};
}

void give_up(results::Output* output, Failure failure) {
  const bool interrupted = failure.code == ExitCode::interrupted;
  if (output != nullptr) output->suspend(interrupted ? "" : failure.message);
  if (output != nullptr && interrupted)
    failure.message += "; finished work is kept, and --resume does the rest";
  failure.raise();
}

void run_resumable(Team& team, const ResumableJob& job, const Observer& observer, Report& report) {
  Run run(team, job, observer, report);
  if (report.was_finished) return;
  const DeferStop until_flushed;
  const auto failure = attempt([&] {
    run.make_rows();
    if (!job.next_round) run.merge();
  });
  // Whoever holds the output may fail between stages too, and so gives up for all of them.
  if (failure) give_up(job.held != nullptr ? nullptr : run.output(), *failure);
}

}  // namespace ringfold::job
