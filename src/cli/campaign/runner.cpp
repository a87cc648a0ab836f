#include "cli/campaign/runner.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/option_table.hpp"
#include "cli/campaign/sharing.hpp"
#include "io/config/recipe.hpp"
#include "job/integrate/farm.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::campaign {
namespace {

struct Outcome {
  Status status;
  Notices notices;

  void fields(auto& visit) { visit(status, notices); }
};

using MatrixKey = std::pair<Index, std::vector<std::vector<std::string>>>;

/// Datasets with equal keys share a matrix, unless their own files give them other geometries or masks.
MatrixKey matrix_key(const Dataset& dataset, const Status& status,
                     const std::vector<Option>& recipe_options) {
  MatrixKey key{status.pixels, {}};
  for (const auto& option : recipe_options) key.second.push_back(dataset.arguments.all(long_name(option)));
  return key;
}

class Runner {
 public:
  Runner(mpi::Communicator& ranks, std::span<const Dataset> datasets, const Listener& listener)
      : ranks_(ranks), datasets_(datasets), listener_(listener), statuses_(survey(ranks, datasets, cache_)) {}

  std::vector<Status> run() {
    const auto groups = group_by_matrix();
    for (const auto& group : groups) to_do_ += std::ssize(group);
    for (const auto& group : groups) run_group(group);
    return statuses_;
  }

 private:
  /// The datasets that need work. Groups keep the manifest's order, and each has its largest first.
  std::vector<std::vector<Index>> group_by_matrix() const {
    const auto recipe_options = config::options();
    std::map<MatrixKey, std::size_t> numbers;
    std::vector<std::vector<Index>> groups;
    for (Index i = 0; i < std::ssize(datasets_); ++i) {
      if (!statuses_[i].needs_work()) continue;
      const auto key = matrix_key(datasets_[i], statuses_[i], recipe_options);
      const auto number = numbers.emplace(key, groups.size()).first->second;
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
    const Index shared = group.size() == 1 ? 1 : count_shared(work, ranks_.size());
    for (const Index index : group.first(shared)) {
      const auto outcome = integrate(ranks_, index, [] {});
      if (ranks_.is_root()) take(index, outcome);
    }
    if (shared < std::ssize(group)) run_one_to_a_rank(group.subspan(shared));
  }

  void run_one_to_a_rank(std::span<const Index> indices) {
    // A dataset that is at fault says so again in its own turn.
    mpi::attempt([&] { job::prepare_matrix(ranks_, datasets_[indices.front()].arguments, cache_); });

    job::Farm farm;
    farm.work.todo = {{0, std::ssize(indices)}};
    farm.work.max_task = 1;
    farm.work.reissue = false;
    farm.perform = [&](Range items, ByteView /*task*/, const job::Pulse& pulse) {
      mpi::Communicator alone;
      return to_wire(integrate(alone, indices[items.begin], pulse));
    };
    farm.collect = [&](Range items, ByteView result) {
      take(indices[items.begin], from_wire<Outcome>(result));
    };
    job::Observer observer;
    observer.notice = listener_.notice;
    job::run_farm(ranks_, farm, observer);
  }

  /// Throws only when the whole campaign must stop.
  Outcome integrate(mpi::Communicator& team, Index index, const job::Pulse& pulse) {
    const Dataset& dataset = datasets_[index];
    Outcome outcome{statuses_[index], {}};
    std::exception_ptr stopping;
    job::Observer observer;
    observer.notice = [&outcome](const std::string& text) { outcome.notices.push_back(text); };
    observer.progress = [&](const job::Progress&) {
      try {
        pulse();
      } catch (...) {
        stopping = std::current_exception();
        throw;
      }
    };

    const auto failure = mpi::attempt([&] {
      team.from_root([&] { start(dataset); });
      const auto report = job::run_job(team, dataset.arguments, cache_, observer);
      outcome.status = {State::done, report.frames, report.frames, report.frames_skipped, 0, ""};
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

  static void start(const Dataset& dataset) {
    check_replaceable(dataset);
    const auto folder = std::filesystem::absolute(dataset.output).parent_path();
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw IoError(error.value(), "cannot make the folder " + folder.string());
    record_error(dataset, "");
  }

  void take(Index index, const Outcome& outcome) {
    for (const auto& text : outcome.notices) {
      if (said_.insert(text).second) listener_.notice(text);
    }
    statuses_[index] = outcome.status;
    listener_.line(
        fmt::format("[{}/{}] {}", ++ended_, to_do_, status_line(datasets_[index], outcome.status)));
  }

  mpi::Communicator& ranks_;
  std::span<const Dataset> datasets_;
  const Listener& listener_;
  job::MatrixCache cache_;
  std::vector<Status> statuses_;
  std::set<std::string> said_;
  Index to_do_ = 0;
  Index ended_ = 0;
};

}  // namespace

std::vector<Status> run_datasets(mpi::Communicator& ranks, std::span<const Dataset> datasets,
                                 const Listener& listener) {
  return Runner(ranks, datasets, listener).run();
}

}  // namespace ringfold::campaign
