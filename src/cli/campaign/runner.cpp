#include "cli/campaign/runner.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/campaign/exporting.hpp"
#include "cli/campaign/sharing.hpp"
#include "job/farm/farm.hpp"
#include "job/integrate/prepare.hpp"

namespace ringfold::campaign {
namespace {

void begin_dataset(const Dataset& dataset) {
  check_replaceable(dataset);
  const auto folder = std::filesystem::absolute(dataset.output).parent_path();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw IoError(error.value(), "cannot make the folder " + folder.string());
  record_error(dataset, "");
}

class Runner {
 public:
  Runner(job::Team& team, std::span<const Dataset> datasets, const Listener& listener)
      : team_(team),
        datasets_(datasets),
        listener_(listener),
        statuses_(survey(team, datasets, cache_, /*only_if_done=*/true)) {}

  std::vector<Status> run() {
    cache_.resolved = nullptr;  // The survey has heard its notices.
    const auto groups = group_by_matrix();
    for (const auto& group : groups) to_do_ += std::ssize(group);
    for (const auto& group : groups) run_group(group);
    return statuses_;
  }

 private:
  /// The datasets that need work. Groups keep the manifest's order, and each has its largest first.
  std::vector<std::vector<Index>> group_by_matrix() const {
    std::map<std::uint64_t, std::size_t> numbers;
    std::vector<std::vector<Index>> groups;
    for (Index i = 0; i < std::ssize(datasets_); ++i) {
      if (!statuses_[i].needs_work()) continue;
      const auto number = numbers.emplace(statuses_[i].matrix_key, groups.size()).first->second;
      groups.resize(numbers.size());
      groups[number].push_back(i);
    }
    for (auto& group : groups) {
      std::stable_sort(group.begin(), group.end(),
                       [this](Index a, Index b) { return statuses_[a].work() > statuses_[b].work(); });
    }
    return groups;
  }

  void run_group(std::span<const Index> group) {
    std::vector<double> work;
    for (const Index index : group) work.push_back(statuses_[index].work());
    const Index shared = group.size() == 1 ? 1 : count_shared(work, team_.size());
    for (const Index index : group.first(shared)) {
      const auto outcome = integrate(team_, index, [] {});
      if (team_.is_root()) take(index, outcome);
    }
    if (shared < std::ssize(group)) run_one_to_a_rank(group.subspan(shared));
  }

  void run_one_to_a_rank(std::span<const Index> indices) {
    // A dataset that is at fault says so again in its own turn.
    attempt([&] {
      job::Integration first;
      Notices unheard;
      team_.from_root([&] { first = datasets_[indices.front()].job(unheard); });
      job::PreparedJob prepared = open_job(team_, first, cache_, {});
      build_matrix(team_, prepared, cache_, {});
    });
    cache_.resolved = nullptr;  // The first real job resolves it again, and its notices are then heard.

    job::Farm farm;
    farm.work.todo = {{0, std::ssize(indices)}};
    farm.work.max_task = 1;
    farm.work.reissue = false;
    farm.perform = [&](Range items, ByteView /*task*/, const Heartbeat& heartbeat) {
      return to_wire(integrate(*team_.alone(), indices[items.begin], heartbeat));
    };
    farm.collect = [&](Range items, ByteView result) {
      take(indices[items.begin], from_wire<Outcome>(result));
    };
    Observer observer;
    observer.notice = listener_.notice;
    job::run_farm(team_, farm, observer);
  }

  Outcome integrate(job::Team& team, Index index, const Heartbeat& heartbeat) {
    const auto run = [&](job::Team& some, const job::Integration& job, const Observer& observer) {
      return job::run_job(some, job, cache_, observer);
    };
    return run_dataset(team, datasets_[index], statuses_[index], run, heartbeat);
  }

  void take(Index index, const Outcome& outcome) {
    for (const auto& text : outcome.notices) {
      if (said_.insert(text).second) listener_.notice(text);
    }
    statuses_[index] = outcome.status;
    listener_.line(
        fmt::format("[{}/{}] {}", ++ended_, to_do_, status_line(datasets_[index], outcome.status)));
  }

  job::Team& team_;
  std::span<const Dataset> datasets_;
  const Listener& listener_;
  job::MatrixCache cache_;
  std::vector<Status> statuses_;
  std::set<std::string> said_;
  Index to_do_ = 0;
  Index ended_ = 0;
};

}  // namespace

Outcome run_dataset(job::Team& team, const Dataset& dataset, const Status& before, const RunJob& run,
                    const Heartbeat& heartbeat) {
  Outcome outcome{before, {}};
  std::exception_ptr stopping;
  Observer observer;
  observer.notice = [&outcome](const std::string& text) { outcome.notices.push_back(text); };
  observer.progress = [&](const Progress&) {
    try {
      heartbeat();
    } catch (...) {
      stopping = std::current_exception();
      throw;
    }
  };

  const auto failure = attempt([&] {
    job::Integration job;
    team.from_root([&] {
      begin_dataset(dataset);
      job = dataset.job(outcome.notices);
    });
    const auto report = run(team, job, observer);
    team.from_root([&] { export_dataset(dataset, outcome.notices); });
    outcome.status = {State::done, report.frames, report.frames, report.rows_skipped, 0, 0, ""};
  });
  if (stopping) std::rethrow_exception(stopping);
  if (failure && failure->code == ExitCode::interrupted) failure->raise();
  if (failure) {
    outcome.status.state = State::failed;
    outcome.status.detail = failure->message;
    if (team.is_root()) record_error(dataset, failure->message);
  }
  return outcome;
}

std::vector<Status> run_datasets(job::Team& team, std::span<const Dataset> datasets,
                                 const Listener& listener) {
  return Runner(team, datasets, listener).run();
}

}  // namespace ringfold::campaign
