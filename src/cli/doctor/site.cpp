// The facts that a bug report needs.
#include <fmt/ranges.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/doctor/doctor.hpp"
#include "job/pass/memory.hpp"
#include "job/team/launch.hpp"

namespace ringfold::doctor {
namespace {

constexpr std::size_t most_hosts_shown = 8;

std::string file_system_of(const std::string& folder) {
  const std::string path = std::filesystem::canonical(folder).string() + "/";
  std::ifstream mounts("/proc/self/mounts");
  std::string found = "unknown";
  std::size_t longest = 0;
  for (std::string line; std::getline(mounts, line);) {
    const auto words = split(line, ' ');  // The device, the mount point, the type and the options.
    if (words.size() < 4 || words[1].size() < longest ||
        (words[1] != "/" && !path.starts_with(words[1] + "/")))
      continue;
    longest = words[1].size();
    found = fmt::format("{} ({})", words[2], words[3]);
  }
  return found;
}

/// Only known names and families, since a user's environment may hold secrets. So may the launcher's part.
std::set<std::string> settings() {
  const auto starts = [](std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](auto prefix) { return text.starts_with(prefix); });
  };
  std::set<std::string> found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (starts(*entry,
               {"RINGFOLD_", "OMPI_MCA_", "MPICH_", "MPIR_CVAR_", "I_MPI_", "UCX_", "FI_PROVIDER=", "HWLOC_",
                "HDF5_", "ROMIO_", "SLURM_MPI_TYPE=", "SLURM_CPU_BIND=", "SLURM_STEP_TASKS_PER_NODE="}) &&
        !starts(*entry, {"OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_MCA_initial_wdir"}))
      found.insert(*entry);
  }
  return found;
}

}  // namespace

std::string describe_site(job::Team& team, const std::string& folder) {
  const auto places = team.gather(team.location());
  const auto memory = team.gather(job::available_memory());
  if (!team.is_root()) return "";
  utsname system{};
  uname(&system);
  std::string text = fmt::format("System: {} {} {}\nsrun: --mpi={}\nFile system: {}\n", system.sysname,
                                 system.release, system.machine, job::srun_plugin(), file_system_of(folder));
  std::map<std::string, std::vector<int>> ranks_on;
  for (int rank = 0; rank < team.size(); ++rank) {
    if (ranks_on.size() < most_hosts_shown || ranks_on.contains(places[rank].host))
      ranks_on[places[rank].host].push_back(rank);
  }
  for (const auto& [host, ranks] : ranks_on) {
    text += fmt::format("Host {}: {} of memory free; CPUs by rank:", host, size_text(memory[ranks[0]]));
    for (const int rank : ranks) text += fmt::format(" {}={}", rank, fmt::join(places[rank].cpus, ","));
    text += '\n';
  }
  for (const std::string& setting : settings()) text += fmt::format("Setting: {}\n", setting);
  return text;
}

}  // namespace ringfold::doctor
