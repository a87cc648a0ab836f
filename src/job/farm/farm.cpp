#include "job/farm/farm.hpp"

#include "job/farm/farm_protocol.hpp"
#include "job/team/stop.hpp"

namespace ringfold::job {
namespace protocol {

void TaskQueue::take(Order task) {
  if (farm_.prefetch) farm_.prefetch(task.task);
  tasks_.push_back(std::move(task));
}

Note TaskQueue::do_next(const Heartbeat& heartbeat) {
  const Order task = std::move(tasks_.front());
  tasks_.pop_front();
  const double start = team_.now();
  Note note{.kind = Note::Kind::done, .items = task.items};
  note.failure = attempt([&] { note.result = farm_.perform(task.items, task.task, heartbeat); });
  if (note.failure) note.kind = Note::Kind::failed;
  note.seconds = team_.now() - start;
  return note;
}

Note TaskQueue::finish(double waiting_seconds) {
  Note note{.kind = Note::Kind::parted, .seconds = waiting_seconds};
  if (farm_.finish) note.failure = attempt([&] { note.result = farm_.finish(); });
  return note;
}

void write_round(Team& team, const Farm& farm) {
  if (team.size() == 1) return farm.write_round();
  team.barrier();  // A rank that has stalled by now can still be named.
  team.together([&] { team.within_timeout("all were writing together", farm.write_round); });
}

}  // namespace protocol

FarmResult run_farm(Team& team, const Farm& farm, const Observer& observer) {
  const DeferStop until_flushed;
  FarmResult result;
  const protocol::Order verdict =
      team.is_root() ? protocol::coordinate(team, farm, observer, result) : protocol::work(team, farm);
  team.abandon(verdict.stalled);
  if (verdict.failure) verdict.failure->raise();
  return result;
}

}  // namespace ringfold::job
