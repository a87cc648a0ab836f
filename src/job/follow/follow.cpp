#include "job/follow/follow.hpp"

#include <set>

#include "base/text.hpp"
#include "io/results/row_set.hpp"
#include "io/results/status.hpp"
#include "job/follow/arrivals.hpp"
#include "job/integrate/prepare.hpp"
#include "job/integrate/stages.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job {
namespace {

constexpr double poll_seconds = 0.05;
constexpr double slow_poll_seconds = 0.1;
/// After so long without news, polls slow down and the user is told what is being waited for.
constexpr double lull_seconds = 2;
/// Writing the description takes longer with every row, so it gets only this share of the time.
constexpr double description_share = 0.2;

class Follower {
 public:
  Follower(Team& team, Integration job, MatrixCache& cache, const Observer& observer,
           const GivesWay& gives_way)
      : team_(team), job_(std::move(job)), cache_(cache), listener_(observer), gives_way_(gives_way) {}

  Report run() {
    check_start(team_, job_, observer_);
    const auto failure = attempt([&] {
      do {
        team_.from_root([&] { arrivals_.emplace(job_); });
        if (await_first_rows()) make_rows();
      } while (team_.from_root([&] { return arrivals_->growth().is_rearranged; }));
      stages_.inputs = [&](Notices& notices) { return arrivals_->final_inputs(notices); };
      stages_.next_round = {};
      run_stage(team_, job_, cache_, observer_, stages_);
    });
    if (!failure) return std::move(stages_.report);
    const bool has_written = has_begun_ && failure->code == ExitCode::refused;
    give_up(stages_.output.get(), {has_written ? ExitCode::failed : failure->code, failure->message});
  }

 private:
  /// False where the input has ended, or is rearranged, first.
  bool await_first_rows() {
    Index earlier_rows = 0;
    if (team_.is_root() && job_.output.resume && !has_begun_)
      attempt([&] { earlier_rows = results::run_status(job_.output.path).rows; });
    const Stopwatch watch;
    wait_on_root(team_, [&] {
      // A frame that an earlier job took may be held back just now, and the input must not seem to have
      // shrunk.
      return look(observer_) || (arrivals_->rows() > 0 &&
                                 (arrivals_->rows() >= earlier_rows || watch.seconds() > 2 * lull_seconds));
    });
    stages_.report.end_phase("wait");
    return team_.from_root([&] {
      if (timeout_) timeout_->raise();
      return !is_over_;
    });
  }

  void make_rows() {
    stages_.inputs = [&](Notices& notices) { return arrivals_->take_inputs(notices); };
    stages_.next_round = [&](PreparedJob& prepared, std::vector<Range>& rows, const Observer& alive) {
      has_begun_ = true;
      stages_.report.end_phase("integrate");
      if (team_.is_root() && !known_rows_) begin_rounds(prepared, rows);
      wait_on_root(team_, [&] { return plan_round(prepared, rows, alive); });
      stages_.report.end_phase("wait");
      return team_.from_root([&] { return !rows.empty(); });
    };
    known_rows_.reset();
    run_stage(team_, job_, cache_, observer_, stages_);
    job_.output.resume = job_.output.overwrite = true;
  }

  void begin_rounds(const PreparedJob& prepared, const std::vector<Range>& rows_left) {
    known_rows_ = prepared.inputs.rows();
    unmade_ = rows_left;
    whole_when_planned_ = -1;
    earlier_frames_ = prepared.inputs.frames_in({0, *known_rows_}) - stages_.report.frames_done;
    for (const Range rows : rows_left) earlier_frames_ -= prepared.inputs.frames_in(rows);
  }

  /// True with the rows of the next round, or with none at the end.
  bool plan_round(PreparedJob& prepared, std::vector<Range>& rows, const Observer& alive) {
    rows.clear();
    if (!is_over_ && whole_when_planned_ >= 0) {
      // Frames that come fast are gathered, since rounds of one frame would keep a core busy.
      if (since_look_.seconds() < poll_seconds) return false;
      look(alive);
    }
    if (arrivals_->growth().is_rearranged) return true;
    if (arrivals_->rows() > *known_rows_) {
      Notices said_at_the_end;
      arrivals_->extend(prepared.inputs, said_at_the_end);
      unmade_.push_back({*known_rows_, arrivals_->rows()});
      known_rows_ = arrivals_->rows();
      whole_when_planned_ = -1;
    }
    if (std::exchange(whole_when_planned_, arrivals_->growth().whole) != arrivals_->growth().whole)
      rows = take_ready_rows();
    is_described_ &= rows.empty();
    if (!is_described_ &&
        (is_over_ || since_description_.seconds() * description_share > description_seconds_)) {
      since_description_.lap();
      describe_again(job_, prepared);
      stages_.output->grow(prepared.description);
      description_seconds_ = since_description_.lap();
      is_described_ = true;
    }
    if (!rows.empty()) plan_work(prepared, cache_.plan_bytes);
    if (!rows.empty() || !is_over_) return !rows.empty();
    if (timeout_) timeout_->raise();
    return true;
  }

  std::vector<Range> take_ready_rows() {
    std::vector<Range> ready;
    for (const Range rows : std::exchange(unmade_, {})) {
      for (Index row = rows.begin; row < rows.end; ++row)
        results::append_row(arrivals_->is_ready(row) ? ready : unmade_, row);
    }
    return ready;
  }

  /// Polls the input, and returns whether following it is over.
  bool look(const Observer& alive) {
    alive.progress({});
    since_look_.lap();
    const Index before = arrivals_->growth().activity;
    const io::Growth& growth = poll(false);
    if (growth.activity != before) idle_.lap();
    is_over_ = growth.has_ended || growth.is_rearranged;
    if (growth.is_rearranged)
      listener_.notice("the input has changed before its end, so the rows so far are compared with it");
    const double idle = idle_.seconds();
    const bool gives_way = gives_way_ && gives_way_(growth, idle);
    if (is_over_) return true;
    if (idle > lull_seconds && !growth.obstacle.empty() &&
        (growth.whole == 0 || growth.ready < growth.whole || growth.lacks_frames))
      observer_.notice("waiting: " + growth.obstacle);
    if (gives_way || idle > job_.following.idle_timeout) stop_waiting(idle);
    return is_over_;
  }

  const io::Growth& poll(bool is_last_look) {
    with_notices(observer_, [&](Notices& notices) { arrivals_->poll(notices, is_last_look); });
    return arrivals_->growth();
  }

  void stop_waiting(double idle) {
    const io::Growth& growth = poll(true);
    is_over_ = true;
    if (growth.has_ended || growth.is_rearranged) return;
    const std::string& input = job_.input.paths.front();
    const std::string silence = fmt::format("nothing has come for {}{}{}", duration_text(idle),
                                            growth.obstacle.empty() ? "" : ": ", growth.obstacle);
    if (arrivals_->frames_used(growth.ready) == 0 && arrivals_->rows() == 0)
      throw Interrupted("{} has given no row, and {}. Check the name, or raise --idle-timeout", input,
                        silence);
    if (!growth.count && !growth.lacks_frames) {
      observer_.notice(fmt::format("{}. Ending with {}", silence, counted(growth.ready, "frame")));
      return;
    }
    timeout_ = {
        ExitCode::interrupted,
        fmt::format("{} stops after {}{}, and {}. If no more will come, --expect {} ends there", input,
                    growth.ready, growth.count ? fmt::format(" of {} frames", *growth.count) : " frames",
                    silence, growth.ready)};
  }

  Progress progress() const {
    const Index done = stages_.report.frames_done;
    const std::optional<Index> count = arrivals_ ? arrivals_->growth().count : std::nullopt;
    const Index total = count ? std::max(done, arrivals_->frames_used(*count) - earlier_frames_) : 0;
    return {done, total, since_start_.seconds()};
  }

  Team& team_;
  Integration job_;
  MatrixCache& cache_;
  const Observer& listener_;
  const GivesWay& gives_way_;
  Stages stages_;
  bool has_begun_ = false;

  // On the root only.
  std::set<std::string> said_;
  Observer observer_{[this](const std::string& text) {
                       if (said_.insert(text).second) listener_.notice(text);
                     },
                     [this](const Progress&) { listener_.progress(progress()); }};
  std::optional<Arrivals> arrivals_;
  Stopwatch since_start_;
  Stopwatch since_look_;
  Stopwatch idle_;
  bool is_over_ = false;
  std::optional<Failure> timeout_;

  std::optional<Index> known_rows_;  ///< From the first round on: those that the inputs have.
  std::vector<Range> unmade_;
  Index whole_when_planned_ = -1;
  Index earlier_frames_ = 0;
  bool is_described_ = true;
  Stopwatch since_description_;
  double description_seconds_ = 0;
};

}  // namespace

Report follow_job(Team& team, Integration job, MatrixCache& cache, const Observer& observer,
                  const GivesWay& gives_way) {
  return Follower(team, std::move(job), cache, observer, gives_way).run();
}

void wait_on_root(Team& team, const std::function<bool()>& look) {
  const int channel = team.open_channel();
  const double start = team.now();
  const auto pause = [&] { return team.now() - start < lull_seconds ? poll_seconds : slow_poll_seconds; };
  std::optional<Failure> failure;
  if (team.is_root()) {
    failure = attempt([&] {
      while (throw_if_stop_requested(), !look()) team.sleep(pause());
    });
    for (int rank = 1; rank < team.size(); ++rank) team.send(channel, rank, {});
    team.flush(channel, {});
  } else {
    // The team's own waits wake a thousand times a second.
    while (!team.receive(channel)) team.sleep(std::min((team.now() - start) / 8, pause() / 2));
  }
  team.together([&] {
    if (failure) failure->raise();
  });
}

}  // namespace ringfold::job
