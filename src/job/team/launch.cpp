#include "job/team/launch.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/text.hpp"

namespace ringfold::job {
namespace {

std::optional<Index> number_named(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? to_integer(value) : std::nullopt;
}

/// srun gives the terminal to its first task. Only an interactive shell puts a command in a group of its own.
bool is_typed_into_srun_shell() {
  return number_named("SLURM_PTY_PORT") && number_named("SLURM_PROCID") == 0 && getpgrp() != getsid(0);
}

// An mpirun within a SLURM job starts its helpers through srun, so srun's variables count last.
Launch find_launch() {
  using By = Launch::By;
  const auto read = [](By by, const char* rank, const char* count) {
    return Launch{by, number_named(rank).value_or(0), number_named(count).value_or(0)};
  };
  if (number_named("OMPI_COMM_WORLD_SIZE"))
    return read(By::open_mpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
  if (number_named("MPI_LOCALNRANKS")) return read(By::hydra, "PMI_RANK", "PMI_SIZE");
  const auto tasks = number_named("SLURM_STEP_NUM_TASKS");
  if (tasks && number_named("PMI_SIZE").value_or(*tasks) == tasks)
    return is_typed_into_srun_shell() ? Launch{} : read(By::srun, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  for (const char* rank : {"PMI_RANK", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE"}) {
    if (number_named(rank)) return read(By::another, rank, "PMI_SIZE");
  }
  return {};
}

}  // namespace

std::string Launch::text() const {
  constexpr std::array names{"", "Open MPI's mpirun", "the mpiexec of MPICH or Intel MPI", "srun",
                             "the launcher"};
  if (by == By::nobody) return "no launcher started this process";
  return fmt::format("{} started {} process{}", names.at(static_cast<std::size_t>(by)),
                     count > 0 ? std::to_string(count) : "some", count == 1 ? "" : "es");
}

const Launch& launch() {
  static const Launch found = find_launch();
  return found;
}

std::string srun_plugin() { return RINGFOLD_SRUN_MPI; }

std::string launch_mismatch(int ranks, const std::string& mpi) {
  if (launch().count <= ranks) return "";
  const auto counts =
      fmt::format("{}, but this one is in a job of {}", launch().text(), counted(ranks, "rank"));
  if (mpi == "none")
    return counts + ", because ringfold was built without MPI. Build it with MPI to join them";
  const bool needs_library = mpi.starts_with("Intel");
  return fmt::format(
      "{}, because ringfold's MPI ({}) has not joined them. To make them one job, use the mpirun of that "
      "MPI, "
      "or srun --mpi={}{}",
      counts, mpi, srun_plugin(), needs_library ? " with I_MPI_PMI_LIBRARY set to SLURM's libpmi2.so" : "");
}

}  // namespace ringfold::job
