// The checks of a site. Each is collective, and only the root's finding counts.
#pragma once

#include "job/team/team.hpp"

namespace ringfold::doctor {

struct Finding {
  /// With `advice`, jobs are right but slower or less safe. With `problem`, they fail or are not one job.
  enum class Verdict { ok, untested, advice, problem };

  Verdict verdict = Verdict::ok;
  std::string seen{};
  std::string remedy{};
};
using Verdict = Finding::Verdict;

Finding check_launcher(job::Team& team);
Finding check_pinning(job::Team& team);
Finding check_shared_memory(job::Team& team);

/// These work in a `scratch` folder, which the root has made.
Finding check_writes(job::Team& team, const std::string& scratch);
Finding check_locks(job::Team& team, const std::string& scratch);
Finding check_job(job::Team& team, const std::string& scratch, WriteMode mode);

/// Lines for a bug report: the hosts, the folder's file system, and the settings that steer MPI and HDF5.
std::string describe_site(job::Team& team, const std::string& folder);

/// Collective. The first rank of each host, for all ranks.
std::vector<int> first_ranks_of_hosts(job::Team& team);

}  // namespace ringfold::doctor
