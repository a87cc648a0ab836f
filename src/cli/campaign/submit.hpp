// A campaign as SLURM jobs.
#pragma once

#include <filesystem>

#include "cli/campaign/status.hpp"

namespace ringfold::campaign {

struct BatchJob {
  std::string path;  ///< Of the script, from the manifest's folder.
  std::string script;
  Index datasets = 0;
};

/// Shares the datasets that need work among the jobs. `manifest` is an absolute path.
std::vector<BatchJob> plan_jobs(const std::filesystem::path& manifest, const SlurmSettings& slurm,
                                std::span<const Dataset> datasets, std::span<const Status> statuses);

/// Writes the script and gives it to sbatch, from the current folder. Returns SLURM's number for the job.
std::string submit(const BatchJob& job);

}  // namespace ringfold::campaign
