#include "job/pass/pass.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "job/pass/row_maker.hpp"
#include "job/pass/task_cutter.hpp"

namespace ringfold::job {
namespace {

/// Skipped frames that are named one by one.
constexpr Index named_bad_frames = 10;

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

bool is_usable_monitor(double value, const std::optional<Interval>& range) {
  return std::isfinite(value) && value > 0 && (!range || (value >= range->low && value <= range->high));
}

std::string bad_monitor_text(double value) {
  return fmt::format("{:g}{}", value, is_usable_monitor(value) ? ", outside --monitor-range" : "");
}

std::vector<results::RowLabel> run_pass(Team& team, Source& source, Consumer& consumer, const PassPlan& plan,
                                        const Observer& observer, Report& report) {
  const std::vector<Location> locations = team.gather(team.location());
  RowMaker maker(source, consumer, team.from_root([&] { return plan.skip_bad_frames; }));
  const int ranks = std::min(team.size(), team.working_ranks);
  const TaskCutter cutter(plan, source, ranks);
  double listing_seconds = 0;
  std::vector<results::RowLabel> skipped;
  std::unordered_set<Index> skipped_rows;

  Farm farm;
  farm.work = cutter.work();
  farm.describe = [&](Range items) {
    RowTask task = cutter.task_of(items);
    timed(listing_seconds, [&] { source.describe(task); });
    return to_wire(task);
  };
  farm.weigh = [&](Range items) { return cutter.frames_in(items); };
  farm.prefetch = [&](ByteView task) { maker.announce(task); };
  farm.perform = [&](Range, ByteView, const Heartbeat& heartbeat) {
    // The consumer's result can be large, so ours goes behind it, with its length last.
    Bytes own = to_wire(maker.perform(heartbeat));
    const Bytes length = to_wire(own.size());
    return consumer.task_result() + (std::move(own) + length);
  };
  farm.collect = [&](Range items, ByteView result) {
    const std::size_t own_bytes = from_wire<std::size_t>(result.last(8)) + 8;
    auto outcome = from_wire<TaskOutcome>(result.last(own_bytes));
    for (const BadFrame& bad : outcome.bad_frames) {
      if (!skipped_rows.insert(bad.label.row).second) continue;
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
    maker.add_shared(std::move(outcome.sums));
    consumer.collect(cutter.rows_of(items), result.first(result.size() - own_bytes));
    report.frames_done += farm.weigh(items);
  };
  farm.write_round = [&] { timed(maker.times.write, [&] { consumer.write_round(); }); };
  farm.finish = [&] {
    source.close();
    const auto failure = attempt([&] { maker.make_whole_rows(); });
    timed(maker.times.write, [&] { consumer.finish(); });
    if (failure) failure->raise();
    return to_wire(maker.times);
  };

  Index frames = 0;
  for (const Index row : plan.order.rows) frames += source.frames_in(row);
  if (team.is_root()) source.expect(ranks, frames);
  const auto progress = [&](const Progress& rows) {
    observer.progress({report.frames_done, frames, rows.seconds});
  };
  const FarmResult result = run_farm(team, farm, {observer.notice, progress});
  std::vector<RankReport> work;
  for (std::size_t rank = 0; rank < locations.size(); ++rank)
    work.push_back(describe_rank(locations[rank], result.ranks[rank], rank == 0 ? listing_seconds : 0));
  report.add_ranks(work);
  report.tasks_reissued += result.reissued;
  report.rows_skipped = std::ssize(skipped);
  return skipped;
}

}  // namespace ringfold::job
