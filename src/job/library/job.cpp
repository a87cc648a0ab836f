#include "ringfold/job.hpp"

#include "io/frames/selection.hpp"
#include "io/results/result.hpp"
#include "job/integrate/job.hpp"
#include "job/team/threads.hpp"
#include "ringfold/result.hpp"

namespace ringfold {
namespace {

/// A job's root uses HDF5 freely.
std::mutex one_job_at_a_time;

}  // namespace

Summary integrate(const Job& job, int threads, const Observer& observer) {
  const std::lock_guard lock(one_job_at_a_time);
  Summary summary;
  job::run_threads(threads, [&](job::Team& team) {
    job::MatrixCache cache;
    const job::Report report = job::run_job(team, {job}, cache, observer);
    if (team.is_root()) summary = {report.rows, report.frames_done, report.rows_skipped};
  });
  return summary;
}

Patterns read_patterns(const std::string& path, const Slice& rows, const std::string& name) {
  const std::lock_guard lock(one_job_at_a_time);
  const results::Result result(path, name);
  const std::vector<Index> chosen = io::Selection({&rows, 1}, result.rows()).list();
  result.expect_sound(chosen);
  Patterns patterns{result.pattern().name, {}, std::ssize(chosen)};
  for (const results::Axis& axis : result.pattern().axes)
    patterns.axes.push_back({results::axis_name(axis), axis.units, axis.centres});
  const auto read = [&](const results::Column* column, std::vector<float>& all) {
    if (column == nullptr) return;
    result.for_each_row(*column, chosen, [&](Index, std::span<const double> row) {
      all.insert(all.end(), row.begin(), row.end());
    });
  };
  read(result.find("I"), patterns.intensity);
  read(result.find("I_errors"), patterns.errors);
  return patterns;
}

}  // namespace ringfold
