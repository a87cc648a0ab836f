// Whether MPI is started, and with which settings.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "base/text.hpp"
#include "job/team/launch.hpp"
#include "mpi/mpi_team.hpp"
#include "mpi/session.hpp"

namespace ringfold::mpi {
namespace {

using By = job::Launch::By;

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// A site may have built Open MPI 4 for SLURM's or Cray's older protocols. Unlike MPI_Init, asking is safe.
bool has_older_pmi() {
  static const bool found = [] {
    int unused = 0;
    if (MPI_T_init_thread(MPI_THREAD_FUNNELED, &unused) != MPI_SUCCESS) return false;
    for (const char* part : {"opal_pmix_s1", "opal_pmix_s2", "opal_pmix_cray"}) {
      if (MPI_T_category_get_index(part, &unused) == MPI_SUCCESS) return true;
    }
    return false;
  }();
  return found;
}

/// A forecast, made without starting MPI.
bool speaks_with_launcher() {
  const job::Launch& launch = job::launch();
  switch (launch.by) {
    case By::nobody:
      return false;
    case By::open_mpi:
      return is_open_mpi;
    case By::hydra:
      return !is_open_mpi;
    case By::srun:
      if (is_set("PMIX_RANK")) return is_open_mpi || job::srun_plugin().starts_with("pmix");
      return is_open_mpi ? launch.count > 1 && has_older_pmi() : is_set("PMI_RANK");
    case By::another:
      return !is_open_mpi || is_set("PMIX_RANK") || is_set("ALPS_APP_PE") || is_set("FLUX_JOB_ID");
  }
  return false;
}

/// Under a foreign launcher Open MPI may abort. The others make a job of one rank, so they can always try.
bool may_meet_launcher() { return is_open_mpi ? speaks_with_launcher() : job::launch().by != By::nobody; }

/// Returns the variables that it has taken out of the environment.
NamedTexts hide_launcher() {
  NamedTexts hidden;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const auto equals = text.find('=');
    if ((text.starts_with("SLURM_") || text.starts_with("PMI")) && !text.starts_with("PMIX_MCA_"))
      hidden.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const auto& variable : hidden) unsetenv(variable.first.c_str());
  return hidden;
}

/// Open MPI spends 0.2 s looking for fast networks, and as long again on a daemon for a lone process.
/// Settings that the user has made stay.
void skip_needless_start_up(bool alone) {
  const char* on_this_node = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  const bool one_node = on_this_node && to_integer(on_this_node) == job::launch().count;
  if (alone) setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  if (alone || one_node) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    // Open MPI 5 prints errors about networks that it then does not use.
    setenv("OMPI_MCA_btl", "self,vader", 0);
    setenv("OMPI_MCA_osc", "^ucx", 0);
  }
}

}  // namespace

bool is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

void start() {
  if (is_running()) return;
  const bool alone = !may_meet_launcher();
  skip_needless_start_up(alone);
  const NamedTexts hidden = alone ? hide_launcher() : NamedTexts{};
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  for (const auto& [name, value] : hidden) setenv(name.c_str(), value.c_str(), 0);
}

void start_if_launched() {
  if (job::launch().count != 1 && may_meet_launcher()) start();
}

bool is_first_rank() { return job::launch().rank == 0 || !speaks_with_launcher(); }

// "Open MPI v4.1.4, package: ...", or "MPICH Version:<tab>4.0.2" and many more lines.
std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string whole = text.data();
  std::istringstream first_part(whole.substr(0, whole.find_first_of(",\n")));
  std::vector<std::string> words;
  for (std::string word; first_part >> word;) {
    if (word != "Version:") words.push_back(word);
  }
  return join(words, " ");
}

}  // namespace ringfold::mpi
