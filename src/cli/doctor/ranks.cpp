// How the ranks were started, where they sit, and which memory they share.
#include <sys/statvfs.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/doctor/doctor.hpp"
#include "job/team/launch.hpp"

namespace ringfold::doctor {
namespace {

/// Room for the matrices of a large detector.
constexpr Index ample_shared_bytes = 1'000'000'000;

Index free_shared_bytes() {
  struct statvfs disk {};
  return statvfs("/dev/shm", &disk) == 0 ? static_cast<Index>(disk.f_bavail * disk.f_frsize) : 0;
}

/// Shares a block as a job shares its matrix. Each rank then marks its copy, and looks for others' marks.
int first_rank_with_my_copy(job::Team& team) {
  const job::SharedBlocks shared = team.share(
      1, [&](Index) { return Bytes(team.size()); }, ample_shared_bytes);
  const std::span marks(const_cast<std::byte*>(shared.blocks[0].data()), team.size());
  team.barrier();
  std::atomic_ref(marks[team.rank()]).store(std::byte{1});
  team.barrier();
  const auto first = std::find(marks.begin(), marks.end(), std::byte{1}) - marks.begin();
  shared.release();
  return static_cast<int>(first);
}

}  // namespace

std::vector<int> first_ranks_of_hosts(job::Team& team) {
  const auto hosts = team.gather(team.location().host);
  return team.from_root([&] {
    std::set<std::string> seen;
    std::vector<int> firsts;
    for (int rank = 0; rank < team.size(); ++rank) {
      if (seen.insert(hosts[rank]).second) firsts.push_back(rank);
    }
    return firsts;
  });
}

Finding check_launcher(job::Team& team) {
  const std::string started = job::launch().text();
  if (const auto mismatch = job::launch_mismatch(team.size(), team.mpi_version()); !mismatch.empty())
    return {Verdict::problem, started + ", and they are separate jobs", mismatch};
  if (team.size() == 1)
    return {Verdict::untested, started, "start doctor as you would start a job, on two nodes if you can"};
  const Index hosts = std::ssize(first_ranks_of_hosts(team));
  return {Verdict::ok, fmt::format("{}, and they are one job of {} ranks on {}", started, team.size(),
                                   counted(hosts, "host"))};
}

Finding check_pinning(job::Team& team) {
  const auto places = team.gather(team.location());
  std::map<std::pair<std::string, int>, int> rank_on_cpu;
  for (int rank = 0; rank < std::ssize(places); ++rank) {
    if (!places[rank].pinned) {
      return {Verdict::advice, team.name_of(rank) + " is not pinned, so it may move away from its memory",
              "unset RINGFOLD_PIN, HWLOC_SYNTHETIC and HWLOC_XMLFILE; if none is set, the system forbids "
              "pinning"};
    }
    for (const int cpu : places[rank].cpus) {
      const auto [other, is_free] = rank_on_cpu.emplace(std::pair(places[rank].host, cpu), rank);
      if (is_free) continue;
      return {Verdict::advice,
              fmt::format("{} shares CPU {} with rank {}", team.name_of(rank), cpu, other->second),
              "start no more ranks than the job has cores, and give mpirun the option --bind-to none"};
    }
  }
  return {Verdict::ok, "every rank is pinned to CPUs of its own"};
}

Finding check_shared_memory(job::Team& team) {
  const auto places = team.gather(team.location());
  const auto free_bytes = team.gather(free_shared_bytes());
  const auto copy_of = team.gather(first_rank_with_my_copy(team));
  std::map<std::pair<std::string, int>, int> first_in_domain;
  bool follows_domains = true;
  for (int rank = 0; rank < std::ssize(places); ++rank) {
    const int first =
        first_in_domain.emplace(std::pair(places[rank].host, places[rank].numa), rank).first->second;
    follows_domains = follows_domains && copy_of[rank] == first;
  }
  const Index copies = std::ssize(std::set(copy_of.begin(), copy_of.end()));
  const auto seen =
      fmt::format("{} {} of the matrix for {} in {}", copies, copies == 1 ? "copy" : "copies",
                  counted(team.size(), "rank"), counted(std::ssize(first_in_domain), "NUMA domain"));
  const auto least = std::min_element(free_bytes.begin(), free_bytes.end());
  if (least != free_bytes.end() && *least < ample_shared_bytes && team.size() > 1) {
    return {Verdict::advice,
            fmt::format("{}; /dev/shm on {} has only {} free", seen, places[least - free_bytes.begin()].host,
                        size_text(*least)),
            "enlarge /dev/shm, as with a container's --shm-size, or each rank needs its own copy of a large "
            "matrix"};
  }
  if (follows_domains) return {Verdict::ok, seen};
  return {Verdict::advice, seen,
          "MPI shares no memory here, so allow for a copy in each rank. Or unset what turns it off, such as "
          "OMPI_MCA_osc, MPIR_CVAR_NOLOCAL or I_MPI_FABRICS=ofi"};
}

}  // namespace ringfold::doctor
