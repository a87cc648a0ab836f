#include "job/integrate/farm.hpp"

#include "base/stopwatch.hpp"
#include "job/integrate/farm_protocol.hpp"
#include "mpi/session.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job {
namespace protocol {

void Desk::take(Order task) {
  if (farm_.prefetch) farm_.prefetch(task.task);
  tasks_.push_back(std::move(task));
}

Note Desk::do_next(const Pulse& pulse) {
  const Order task = std::move(tasks_.front());
  tasks_.pop_front();
  const Stopwatch watch;
  Note note{.kind = Note::Kind::done, .items = task.items};
  note.failure = mpi::attempt([&] { note.result = farm_.perform(task.items, task.task, pulse); });
  if (note.failure) note.kind = Note::Kind::failed;
  note.seconds = watch.seconds();
  return note;
}

Note Desk::finish(double waiting_seconds) {
  Note note{.kind = Note::Kind::parted, .seconds = waiting_seconds};
  if (farm_.finish) note.failure = mpi::attempt([&] { note.result = farm_.finish(); });
  return note;
}

void write_round(const mpi::Communicator& ranks, const Farm& farm) {
  ranks.barrier();  // A rank that has stalled by now can still be named.
  ranks.together([&] {
    const mpi::Deadline deadline(ranks, "all were writing together");
    farm.write_round();
  });
}

}  // namespace protocol

FarmResult run_farm(mpi::Communicator& ranks, const Farm& farm, const Observer& observer) {
  const mpi::DeferStop until_flushed;
  FarmResult result;
  const protocol::Order verdict =
      ranks.is_root() ? protocol::coordinate(ranks, farm, observer, result) : protocol::work(ranks, farm);
  ranks.abandon(verdict.stalled);
  if (verdict.failure) verdict.failure->raise();
  return result;
}

}  // namespace ringfold::job
