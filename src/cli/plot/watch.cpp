#include "cli/plot/watch.hpp"

#include <algorithm>
#include <thread>

#include "base/failure.hpp"
#include "base/stopwatch.hpp"
#include "io/results/status.hpp"

namespace ringfold::plot {
namespace {

constexpr double watch_interval_seconds = 0.25;
/// So long a job may take to be replaced by the one that resumes it.
constexpr double handover_seconds = 2;

struct Standing {
  Index rows = 0;
  Index finished = 0;
  bool all_have_rows = true;
  std::string absent;  ///< An output whose job has not begun.
  std::string dead;    ///< How a job has ended without finishing.
};

Standing standing_of(const std::vector<std::string>& paths) {
  Standing standing;
  for (const std::string& path : paths) {
    results::RunStatus status;
    const auto failure = attempt([&] { status = results::run_status(path); });
    if (failure && file_exists(path) && failure->code == ExitCode::refused)
      throw Refused("{}; --watch follows the output of `integrate` or `analyze`", failure->message);
    standing.rows += status.done;
    standing.all_have_rows &= status.done > 0;
    if (failure) {
      standing.absent = path;
    } else if (status.state == "finished") {
      ++standing.finished;
    } else if (!status.is_alive()) {
      standing.dead = fmt::format("the job of {} has ended without finishing ({})", path, status.state);
    }
  }
  return standing;
}

}  // namespace

void watch(const std::vector<std::string>& results, const std::function<void()>& draw,
           const std::function<void(const std::string&)>& notice) {
  std::pair<Index, Index> drawn{-1, 0};
  std::string last_trouble;
  const auto mention = [&](const std::string& trouble) {
    if (std::exchange(last_trouble, trouble) != trouble) notice(trouble);
  };
  for (Stopwatch since_alive;;) {
    const Stopwatch watch;
    const Standing now = standing_of(results);
    if (now.finished == std::ssize(results)) return draw();
    if (!now.absent.empty()) mention(fmt::format("waiting for the job of {} to begin", now.absent));
    if (now.all_have_rows && std::pair(now.rows, now.finished) != drawn) {
      // The frames that were asked for may only be still to come.
      const auto failure = attempt(draw);
      if (failure && failure->code != ExitCode::refused) failure->raise();
      if (failure) mention("no picture yet: " + failure->message);
      drawn = {now.rows, now.finished};
    }
    if (now.dead.empty()) since_alive.lap();
    if (since_alive.seconds() > handover_seconds)
      throw Interrupted("{}; resume it, and watch again", now.dead);
    // A picture that takes long to draw gets at most half of a core.
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::max(watch_interval_seconds, watch.seconds())));
  }
}

}  // namespace ringfold::plot
