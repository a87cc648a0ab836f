#include "mpi/session.hpp"

#include <unistd.h>

#include <cstdio>

#include "job/team/launch.hpp"
#include "job/team/stop.hpp"
#include "mpi/mpi_team.hpp"
#include "mpi/placement.hpp"

namespace ringfold::mpi {
namespace {

/// How long a rank that has failed waits for the others to end too.
constexpr double lone_failure_seconds = 20;

/// Without a launcher there is no MPI to ask.
MPI_Comm duplicate_world() {
  MPI_Comm copy = MPI_COMM_NULL;
  if (is_running()) MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  return copy;
}

struct Ending {
  ExitCode code = ExitCode::done;
  std::optional<std::string> error;

  void fields(auto& visit) { visit(code, error); }
};

/// Most errors have been agreed on by the time they get here. One that a rank has met alone would leave the
/// others waiting for it elsewhere, so that rank does not wait for long. Nor does the root wait for ever for
/// a rank that stalls after the work is done.
Ending agree_on_ending(MpiTeam& everyone, const Ending& mine) {
  if (everyone.size() == 1) return mine;
  MPI_Request all_here = MPI_REQUEST_NULL;
  MPI_Ibarrier(everyone.native(), &all_here);
  job::WakingClock waited(everyone);
  for (int done = 0; MPI_Test(&all_here, &done, MPI_STATUS_IGNORE), done == 0; waited.back_off()) {
    if (mine.error && waited.seconds() > lone_failure_seconds + (everyone.is_root() ? 0 : 2)) {
      process().print_error(*mine.error);
      abort_with(mine.code);
    }
    if (everyone.is_root() && waited.seconds() > everyone.timeout) abort_with(mine.code);
  }
  const auto endings = everyone.gather(mine);
  Ending agreed;
  for (const Ending& ending : endings) {
    if (!agreed.error && (ending.error || agreed.code == ExitCode::done)) agreed = ending;
  }
  everyone.broadcast(agreed);
  return agreed;
}

Ending take_part(const std::function<ExitCode(job::Team&)>& body) {
  MpiTeam world(duplicate_world());
  MpiTeam everyone(duplicate_world());  // Apart, so that the ending cannot be mistaken for another call.
  Ending ending;
  const auto failure = attempt([&] {
    process().location = take_seat(world);
    process().hosts = world.gather(world.location().host);
    const auto host_of_root = world.from_root([&] { return world.location().host; });
    if (!world.is_root()) process().hosts = {host_of_root};
    ending.code = body(world);
  });
  if (failure) ending = {failure->code, failure->message};

  static const job::DeferStop the_work_is_over;
  // MPI_Finalize would wait for the stalled ranks, so the root ends the job for all.
  if (process().ranks_abandoned && !world.is_root()) world.leave();
  everyone.timeout = world.timeout;
  return process().ranks_abandoned ? ending : agree_on_ending(everyone, ending);
}

}  // namespace

Process& process() {
  static Process own;
  return own;
}

void abort_with(ExitCode code) {
  std::fflush(nullptr);
  // Hydra drops what a rank has printed if the abort overtakes it.
  if (job::launch().by == job::Launch::By::hydra) usleep(300'000);
  if (is_running()) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  _exit(static_cast<int>(code));
}

int run_program(const std::function<ExitCode(job::Team&)>& body, void (*print_error)(const std::string&)) {
  process().print_error = print_error;
  start_if_launched();
  int rank = 0;
  if (is_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const Ending ending = take_part(body);
  if (ending.error && rank == 0) print_error(*ending.error);
  if (process().ranks_abandoned) abort_with(ending.code);
  // Once Hydra has passed a signal on, it may take no notice of the ranks' exit codes and report success.
  if (ending.code == ExitCode::interrupted && job::launch().by == job::Launch::By::hydra && rank == 0)
    abort_with(ending.code);
  std::fflush(nullptr);  // The first rank to end with an error code has the others killed.
  if (is_running()) MPI_Finalize();
  return static_cast<int>(ending.code);
}

}  // namespace ringfold::mpi
