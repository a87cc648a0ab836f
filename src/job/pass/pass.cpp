#include "job/pass/pass.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/stopwatch.hpp"

namespace ringfold::job {
namespace {

using results::RowLabel;
using results::RowStatus;

/// Skipped frames that are named one by one.
constexpr Index named_bad_frames = 10;

struct BadFrame {
  Index detector = 0;
  Index frame = 0;
  RowLabel label;
  std::string cause;

  void fields(auto& visit) { visit(detector, frame, label.row, label.status, cause); }
};

RowStatus status_of(Fault fault) {
  if (fault == Fault::missing) return RowStatus::missing;
  return fault == Fault::unreadable ? RowStatus::unreadable : RowStatus::corrupt;
}

struct RankTimes {
  double read = 0;  ///< Only what comes before the consumer: frames that it streams are read as it goes.
  double integrate = 0;
  double write = 0;

  void fields(auto& visit) { visit(read, integrate, write); }
};

void timed(double& seconds, const std::function<void()>& step) {
  const Stopwatch watch;
  step();
  seconds += watch.seconds();
}

/// Any rank's end of the pass.
class RowMaker {
 public:
  RowMaker(Source& source, Consumer& consumer, bool skip_bad_frames)
      : source_(source), consumer_(consumer), skip_(skip_bad_frames) {}

  RankTimes times;

  void announce(ByteView task) {
    for (const RowTask::Part& part : tasks_.emplace_back(from_wire<RowTask>(task)).parts)
      timed(times.read, [&] { source_.announce(part.frames); });
  }

  /// Does the oldest announced task. Returns its bad frames, and then the consumer's result.
  Bytes perform(const Heartbeat& heartbeat) {
    const RowTask task = std::move(tasks_.front());
    tasks_.pop_front();
    bad_frames_.clear();
    const bool by_batch = task.parts.size() == 1 && task.parts[0].row_of.size() == task.rows.size();
    if (!by_batch) open_rows(task.rows);
    for (Index detector = 0; detector < std::ssize(task.parts); ++detector) {
      Index done = 0;
      for (io::Batch batch; timed(times.read, [&] { batch = source_.next(); }), !batch.empty();) {
        if (by_batch) open_rows(std::span(task.rows).subspan(done, batch.frames.size()));
        timed(times.integrate,
              [&] { add(task.parts[detector], detector, batch, done, by_batch ? done : 0, heartbeat); });
        if (by_batch) close_rows();
        done += std::ssize(batch.frames);
        if (done < std::ssize(task.parts[detector].row_of)) heartbeat();
      }
    }
    if (!by_batch) close_rows();
    // The result can be large, so ours goes behind it, with its length last.
    const Bytes bad = to_wire(bad_frames_);
    return consumer_.task_result() + (bad + to_wire(bad.size()));
  }

 private:
  void open_rows(std::span<const Index> rows) {
    labels_.clear();
    for (const Index row : rows) labels_.push_back({row, RowStatus::good});
    timed(times.integrate, [&] { consumer_.open_rows(rows); });
  }

  void add(const RowTask::Part& part, Index detector, const io::Batch& batch, Index first_frame,
           Index first_row, const Heartbeat& heartbeat) {
    uses_.clear();
    for (Index i = 0; i < std::ssize(batch.frames); ++i) {
      const double monitor = part.monitor.empty() ? 1 : part.monitor[first_frame + i];
      uses_.push_back({part.row_of[first_frame + i] - first_row, monitor});
      if (is_usable_monitor(monitor)) continue;
      batch.frames[i].bytes = nullptr;
      batch.frames[i].error = fmt::format("its monitor is {:g}", monitor);
    }
    consumer_.add(detector, batch.frames, uses_, heartbeat);
    source_.confirm(batch);

    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      const Frame& frame = batch.frames[i];
      RowLabel& label = labels_[uses_[i].row];
      if (frame.error.empty() || label.status != RowStatus::good) continue;
      label.status = !skip_                                ? RowStatus::pending
                     : is_usable_monitor(uses_[i].monitor) ? status_of(frame.fault)
                                                           : RowStatus::bad_monitor;
      bad_frames_.push_back(
          {detector, batch.numbers[i], label, std::ssize(bad_frames_) < named_bad_frames ? frame.error : ""});
    }
  }

  void close_rows() {
    timed(times.integrate, [&] { consumer_.close_rows(); });
    timed(times.write, [&] { consumer_.store(labels_); });
  }

  Source& source_;
  Consumer& consumer_;
  bool skip_;
  std::deque<RowTask> tasks_;
  std::vector<RowLabel> labels_;
  std::vector<kernel::FrameUse> uses_;
  std::vector<BadFrame> bad_frames_;
};

RankReport describe_rank(const Location& location, const RankWork& work, double listing_seconds) {
  const RankTimes times = work.stalled ? RankTimes{} : from_wire<RankTimes>(work.parting);
  return {location,
          work.items,
          work.tasks,
          work.stalled,
          {{"list", listing_seconds},
           {"read", times.read},
           {"integrate", times.integrate},
           {"write", times.write},
           {"wait", work.waiting_seconds}}};
}

}  // namespace

bool is_usable_monitor(double value) { return std::isfinite(value) && value > 0; }

std::vector<RowLabel> run_pass(Team& team, Source& source, Consumer& consumer, const PassPlan& plan,
                               const Observer& observer, Report& report) {
  const std::vector<Location> locations = team.gather(team.location());
  RowMaker maker(source, consumer, team.from_root([&] { return plan.skip_bad_frames; }));
  const auto rows_of = [&](Range items) {
    return std::span(plan.order.rows).subspan(items.begin, items.size());
  };
  double listing_seconds = 0;
  std::vector<RowLabel> skipped;

  Farm farm;
  farm.work = plan.work;
  farm.work.todo = {{0, std::ssize(plan.order.rows)}};
  farm.work.group_end = [&starts = plan.order.group_starts](Index item) {
    return std::find(starts.begin() + item + 1, starts.end(), true) - starts.begin();
  };
  farm.describe = [&](Range items) {
    RowTask task{{rows_of(items).begin(), rows_of(items).end()}};
    timed(listing_seconds, [&] { source.describe(task); });
    return to_wire(task);
  };
  farm.weigh = [&](Range items) {
    Index frames = 0;
    for (const Index row : rows_of(items)) frames += source.frames_in(row);
    return frames;
  };
  farm.prefetch = [&](ByteView task) { maker.announce(task); };
  farm.perform = [&](Range, ByteView, const Heartbeat& heartbeat) { return maker.perform(heartbeat); };
  farm.collect = [&](Range items, ByteView result) {
    const std::size_t own_bytes = from_wire<std::size_t>(result.last(8)) + 8;
    for (const BadFrame& bad : from_wire<std::vector<BadFrame>>(result.last(own_bytes))) {
      skipped.push_back(bad.label);
      if (std::ssize(skipped) == named_bad_frames + 1)
        observer.notice("skipped more frames, which are not named here");
      if (std::ssize(skipped) > named_bad_frames) continue;
      const auto text = source.name_frame(bad.detector, bad.frame) + ": " + bad.cause;
      if (!plan.skip_bad_frames)
        throw Failed("{}. To go on without bad frames, add {}--on-bad-frame skip", text,
                     plan.resumable ? "--resume " : "");
      observer.notice("skipped " + text);
    }
    consumer.collect(rows_of(items), result.first(result.size() - own_bytes));
    report.frames_done += farm.weigh(items);
  };
  farm.write_round = [&] { timed(maker.times.write, [&] { consumer.write_round(); }); };
  farm.finish = [&] {
    source.close();
    timed(maker.times.write, [&] { consumer.finish(); });
    return to_wire(maker.times);
  };

  const Index frames = farm.weigh(farm.work.todo[0]);
  const auto progress = [&](const Progress& rows) {
    observer.progress({report.frames_done, frames, rows.seconds});
  };
  const FarmResult result = run_farm(team, farm, {observer.notice, progress});
  for (std::size_t rank = 0; rank < locations.size(); ++rank)
    report.ranks.push_back(
        describe_rank(locations[rank], result.ranks[rank], rank == 0 ? listing_seconds : 0));
  report.tasks_reissued = result.reissued;
  report.rows_skipped = std::ssize(skipped);
  return skipped;
}

}  // namespace ringfold::job
