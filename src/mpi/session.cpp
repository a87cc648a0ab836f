#include "mpi/session.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "mpi/mailbox.hpp"
#include "mpi/placement.hpp"
#include "mpi/runtime.hpp"
#include "mpi/signals.hpp"

namespace ringfold::mpi {
namespace {

/// How long a rank that has failed waits for the others to end too.
constexpr double lone_failure_seconds = 20;

void (*error_printer)(const std::string&) = nullptr;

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

Communicator duplicate_world() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  return Communicator(copy);
}

[[noreturn]] void abort_with(ExitCode code) {
  std::fflush(nullptr);
  if (runtime::running()) MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  _exit(static_cast<int>(code));
}

struct Ending {
  ExitCode code = ExitCode::done;
  std::optional<std::string> error;

  void fields(auto& visit) { visit(code, error); }
};

/// Most errors have been agreed on by the time they get here. One that a rank has met alone would leave the
/// others waiting for it elsewhere, so that rank does not wait for long. Nor does the root wait for ever for
/// a rank that stalls after the work is done.
Ending agree_on_ending(const Communicator& everyone, const Ending& mine) {
  if (everyone.size() == 1) return mine;
  MPI_Request all_here = MPI_REQUEST_NULL;
  MPI_Ibarrier(everyone.native(), &all_here);
  Backoff backoff;
  for (int done = 0; MPI_Test(&all_here, &done, MPI_STATUS_IGNORE), done == 0; backoff.sleep()) {
    if (mine.error && backoff.seconds() > lone_failure_seconds + (everyone.is_root() ? 0 : 2)) {
      error_printer(*mine.error);
      abort_with(mine.code);
    }
    if (everyone.is_root() && backoff.seconds() > world().patience()) abort_with(mine.code);
  }
  const auto endings = everyone.gather(mine);
  Ending agreed;
  for (const Ending& ending : endings) {
    if (!agreed.error && (ending.error || agreed.code == ExitCode::done)) agreed = ending;
  }
  everyone.broadcast(agreed);
  return agreed;
}

/// MPI_Finalize would wait for the stalled ranks, so the root ends the job for all.
[[noreturn]] void leave_without_stalled_ranks(const Ending& ending) {
  if (world().is_root()) {
    if (ending.error) error_printer(*ending.error);
    abort_with(ending.code);
  }
  for (;;) pause();
}

}  // namespace

namespace runtime {

bool ranks_abandoned = false;
std::vector<std::string> hosts;

bool running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

// MPI's default handler ends the job on any error in a call, with MPI's own message. There is no way on
// from such an error, so return codes are not looked at in this layer.
void start() {
  if (running()) return;
  skip_needless_start_up();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
}

void wait(MPI_Request& request) {
  Backoff backoff;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) backoff.sleep();
}

int count_of(std::size_t bytes) {
  if (bytes > INT_MAX)
    abort_job(fmt::format("a message of {} bytes is too large to pass between ranks", bytes));
  return static_cast<int>(bytes);
}

}  // namespace runtime

Communicator& world() {
  static Communicator ranks;
  return ranks;
}

int run_program(const std::function<ExitCode()>& body, void (*print_error)(const std::string&)) {
  error_printer = print_error;
  const std::string rank = launcher_rank();
  install_signal_handlers(rank.empty() || rank == "0");
  Communicator everyone;  // Apart from world(), so that the ending cannot be mistaken for another call.
  if (!rank.empty()) {
    runtime::start();
    world() = duplicate_world();
    everyone = duplicate_world();
  }

  Ending ending;
  const auto failure = attempt([&] {
    take_seats(world());
    runtime::hosts = world().gather(location().host);
    const auto host_of_root = world().from_root([] { return location().host; });
    if (!world().is_root()) runtime::hosts = {host_of_root};
    ending.code = body();
  });
  if (failure) ending = {failure->code, failure->message};

  const DeferStop the_work_is_over;
  if (runtime::ranks_abandoned) leave_without_stalled_ranks(ending);
  ending = agree_on_ending(everyone, ending);
  if (ending.error && everyone.is_root()) print_error(*ending.error);
  std::fflush(nullptr);  // The first rank to end with an error code has the others killed.
  if (runtime::running()) {
    world() = Communicator();
    everyone = Communicator();
    MPI_Finalize();
  }
  return static_cast<int>(ending.code);
}

void abort_job(const std::string& message) {
  if (error_printer) error_printer(message);
  abort_with(ExitCode::failed);
}

Deadline::Deadline(const Communicator& ranks, const std::string& activity) {
  if (ranks.size() == 1) return;
  const double allowed = ranks.patience() + (ranks.is_root() ? 0 : 5);  // The root speaks, if it can.
  const auto message = fmt::format(
      "a rank has stalled while {}: {} has waited for {:g} s. Check the file system, or raise "
      "--stall-timeout",
      activity, ranks.name_of(ranks.rank()), allowed);
  watcher_ = std::thread([allowed, message, met = met_.get_future()] {
    WakingClock clock;
    while (met.wait_for(std::chrono::milliseconds(500)) == std::future_status::timeout) {
      if (clock.seconds() < allowed) continue;
      if (error_printer) error_printer(message);
      _exit(static_cast<int>(ExitCode::failed));
    }
  });
}

Deadline::~Deadline() {
  met_.set_value();
  if (watcher_.joinable()) watcher_.join();
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string whole = text.data();
  return whole.substr(0, whole.find_first_of(",\n"));
}

}  // namespace ringfold::mpi
