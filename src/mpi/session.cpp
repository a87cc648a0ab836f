#include "mpi/session.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "job/team/stop.hpp"
#include "mpi/mpi_team.hpp"
#include "mpi/placement.hpp"

namespace ringfold::mpi {
namespace {

/// How long a rank that has failed waits for the others to end too.
constexpr double lone_failure_seconds = 20;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Empty when no launcher started this process.
std::string launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"}) {
    if (auto rank = environment(name); !rank.empty()) return rank;
  }
  // Several tasks of srun must never each take themselves for the whole job, whatever its --mpi is.
  const auto tasks = environment("SLURM_STEP_NUM_TASKS");
  return tasks.empty() || tasks == "1" ? "" : environment("SLURM_PROCID");
}

/// Open MPI spends 0.2 s looking for fast networks, and as long again on a daemon for a lone process.
/// Settings that the user has made stay.
void skip_needless_start_up() {
  const bool alone = launcher_rank().empty();
  const auto size = environment("OMPI_COMM_WORLD_SIZE");
  const bool one_node = !size.empty() && size == environment("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (alone) setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  if (alone || one_node) setenv("OMPI_MCA_pml", "ob1", 0);
  if (one_node) {
    // Open MPI 5 prints errors about networks that it then does not use.
    setenv("OMPI_MCA_btl", "self,vader", 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
  }
}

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

bool is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

void start() {
  if (is_running()) return;
  skip_needless_start_up();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

void abort_with(ExitCode code) {
  std::fflush(nullptr);
  if (is_running()) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  _exit(static_cast<int>(code));
}

int run_program(const std::function<ExitCode(job::Team&)>& body, void (*print_error)(const std::string&)) {
  process().print_error = print_error;
  if (!launcher_rank().empty()) start();
  int rank = 0;
  if (is_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const Ending ending = take_part(body);
  if (ending.error && rank == 0) print_error(*ending.error);
  if (process().ranks_abandoned) abort_with(ending.code);
  std::fflush(nullptr);  // The first rank to end with an error code has the others killed.
  if (is_running()) MPI_Finalize();
  return static_cast<int>(ending.code);
}

bool is_first_rank() { return launcher_rank().empty() || launcher_rank() == "0"; }

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string whole = text.data();
  return whole.substr(0, whole.find_first_of(",\n"));
}

}  // namespace ringfold::mpi
