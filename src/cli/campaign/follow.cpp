#include "cli/campaign/follow.hpp"

#include <cmath>
#include <deque>
#include <list>

#include "base/text.hpp"
#include "io/formats/inputs.hpp"
#include "io/results/takeover.hpp"
#include "job/follow/arrivals.hpp"
#include "job/follow/follow.hpp"
#include "job/team/stop.hpp"

namespace ringfold::campaign {
namespace {

/// A dataset that has been silent for so long gives way to one that is waiting.
constexpr double turn_seconds = 2;
/// The latest datasets are watched, one at a time, in case more of their frames come.
constexpr std::size_t most_resting = 8;
constexpr double resting_poll_seconds = 0.5;

/// Such datasets are shared among the ranks as in any campaign.
bool is_old(const Dataset& dataset) {
  return std::all_of(dataset.arguments.operands.begin(), dataset.arguments.operands.end(),
                     [](const auto& input) {
                       const std::string path = io::parse_address(input).path;
                       const bool is_pattern = !file_exists(path) && !io::match_glob(path).empty();
                       return io::WatchedFile(is_pattern ? directory_of(path) : path).quiet_seconds() >
                              config::Following().idle_timeout;
                     });
}

class CampaignFollower {
 public:
  CampaignFollower(job::Team& team, NewDatasets& datasets, std::optional<double> idle_timeout,
                   const Listener& listener)
      : team_(team), datasets_(datasets), idle_timeout_(idle_timeout), listener_(listener) {}

  std::vector<Status> run() {
    run_old_datasets();
    while (const std::optional<Dataset> dataset = next_dataset()) follow(*dataset);
    std::vector<Status> all;
    all.reserve(statuses_.size());
    for (const auto& entry : statuses_) all.push_back(entry.second);
    return all;
  }

 private:
  struct Resting {
    Dataset dataset;
    std::optional<io::Growth> seen;
    std::optional<job::Arrivals> arrivals{};
  };

  void say(const std::string& text) {
    if (said_.insert(text).second) listener_.notice(text);
  }

  std::vector<Dataset> find_new() {
    std::vector<Dataset> found;
    job::with_notices(observer_, [&](Notices& notices) { found = datasets_.poll(notices); });
    return found;
  }

  void run_old_datasets() {
    const std::vector<Dataset> old = team_.from_root([&] {
      std::vector<Dataset> found;
      std::vector<std::string> outputs;
      for (Dataset& dataset : find_new()) {
        outputs.push_back(dataset.output);
        if (is_old(dataset)) {
          found.push_back(std::move(dataset));
        } else {
          waiting_.push_back(std::move(dataset));
        }
      }
      results::clear_dead_locks(outputs, observer_);
      return found;
    });
    const std::vector<Status> statuses = run_datasets(team_, old, {observer_.notice, listener_.line});
    for (std::size_t i = 0; i < old.size() && team_.is_root(); ++i) {
      statuses_[old[i].name] = statuses[i];
      // Its master may be old and its data files still to come.
      if (statuses[i].state == State::failed) rest(old[i], std::nullopt);
    }
    idle_.lap();
  }

  std::optional<Dataset> next_dataset() {
    job::wait_on_root(team_,
                      [&] { return has_waiting() || idle_.seconds() > idle_timeout_.value_or(HUGE_VAL); });
    return team_.from_root([&]() -> std::optional<Dataset> {
      if (waiting_.empty()) return std::nullopt;
      Dataset next = std::move(waiting_.front());
      waiting_.pop_front();
      return next;
    });
  }

  bool has_waiting() {
    for (Dataset& dataset : find_new()) waiting_.push_back(std::move(dataset));
    if (!resting_.empty() && since_resting_poll_.seconds() > resting_poll_seconds) {
      bool has_grown = false;
      const auto failure = attempt([&] { has_grown = poll(*next_resting()); });
      if (has_grown) waiting_.push_back(next_resting()->dataset);
      if (has_grown || failure) resting_.erase(next_resting());
      ++resting_turn_;
      since_resting_poll_.lap();
    }
    return !waiting_.empty();
  }

  std::list<Resting>::iterator next_resting() {
    return std::next(resting_.begin(), resting_turn_ % std::ssize(resting_));
  }

  bool poll(Resting& resting) const {
    Notices unheard;
    if (!resting.arrivals) resting.arrivals.emplace(resting.dataset.job(unheard));
    const io::Growth& now = resting.arrivals->poll(unheard);
    if (!resting.seen) resting.seen = now;
    const bool can_finish = now.has_ended && statuses_.at(resting.dataset.name).state == State::partial;
    return now.whole > resting.seen->whole || now.extent > resting.seen->extent || now.is_rearranged ||
           can_finish;
  }

  void rest(const Dataset& dataset, const std::optional<io::Growth>& seen) {
    resting_.push_back({dataset, seen});
    if (resting_.size() > most_resting) resting_.pop_front();
  }

  void follow(const Dataset& dataset) {
    io::Growth seen;
    const job::GivesWay gives_way = [&](const io::Growth& growth, double idle_seconds) {
      if (growth.activity != seen.activity) idle_.lap();
      seen = growth;
      return idle_seconds > idle_timeout_.value_or(HUGE_VAL) ||
             (idle_seconds > turn_seconds && has_waiting());
    };
    const auto run = [&](job::Team& team, const job::Integration& job, const Observer&) {
      return job::follow_job(team, job, cache_, observer_, gives_way);
    };
    if (team_.is_root()) listener_.line(status_line(dataset, {.state = State::running}));
    Outcome outcome;
    if (const auto stop = attempt([&] { outcome = run_dataset(team_, dataset, {}, run, [] {}); })) {
      team_.together(job::throw_if_stop_requested);
      outcome.status = {.state = State::partial, .detail = stop->message};
    }
    if (!team_.is_root()) return;
    for (const std::string& notice : outcome.notices) say(notice);
    listener_.line(status_line(dataset, statuses_[dataset.name] = outcome.status));
    if (outcome.status.state != State::failed) rest(dataset, seen);
    if (seen.has_ended) idle_.lap();
  }

  job::Team& team_;
  NewDatasets& datasets_;
  std::optional<double> idle_timeout_;
  const Listener& listener_;
  job::MatrixCache cache_;

  // On the root only.
  Observer observer_{[this](const std::string& text) { say(text); }};
  std::set<std::string> said_;
  std::deque<Dataset> waiting_;
  std::list<Resting> resting_;
  Index resting_turn_ = 0;
  Stopwatch since_resting_poll_;
  Stopwatch idle_;
  std::map<std::string, Status> statuses_;
};

}  // namespace

std::vector<Status> follow_datasets(job::Team& team, NewDatasets& datasets,
                                    std::optional<double> idle_timeout, const Listener& listener) {
  return CampaignFollower(team, datasets, idle_timeout, listener).run();
}

}  // namespace ringfold::campaign
