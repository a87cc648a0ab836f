#include "cli/campaign/submit.hpp"

#include <fmt/ostream.h>

#include <sys/wait.h>
#include <iomanip>

#include <cstdio>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/campaign/relaunch.hpp"
#include "cli/campaign/sharing.hpp"

namespace ringfold::campaign {
namespace {

constexpr const char* job_folder = "ringfold-jobs";

/// sbatch reads its #SBATCH lines itself: quotation marks and backslashes count there, but "$" does not.
std::string directive(const std::string& name, const std::string& value) {
  if (value.empty()) return fmt::format("#SBATCH --{}\n", name);
  return fmt::format("#SBATCH --{}={}\n", name, fmt::streamed(std::quoted(value)));
}

std::string directives(const Settings& given) {
  Settings settings = given;
  settings.insert({{"job-name", {"ringfold"}},
                   {"open-mode", {"append"}},
                   {"output", {fmt::format("{}/%j.log", job_folder)}},
                   {"requeue", {""}},
                   {"signal", {"B:USR1@60"}}});
  std::string lines;
  for (const auto& [name, values] : settings) {
    for (const auto& value : values) lines += directive(name, value);
  }
  return lines;
}

bool fits_a_line(const std::string& name) {
  std::string cleaned;
  attempt([&] { cleaned = clean_text(name); });
  return cleaned == name && trim(name) == name && name.find('\n') == std::string::npos;
}

/// The names of thousands of datasets are too long for a command line. The job writes its own list of them,
/// so that a later `submit` cannot change what a job in the queue will do.
std::string script(const std::filesystem::path& manifest, const SlurmSettings& slurm,
                   const std::vector<std::string>& names) {
  std::string command;
  for (const auto& word : slurm.launcher) command += shell_word(word) + " ";
  command +=
      fmt::format("{} campaign run {}", shell_word(std::filesystem::read_symlink("/proc/self/exe").string()),
                  shell_word(manifest.string()));
  std::string listed;
  for (const auto& name : names) {
    if (fits_a_line(name)) {
      listed += " \\\n  " + shell_word(name);
    } else {
      command += " --only=" + shell_word(name);
    }
  }
  return fmt::format(R"(#!/bin/bash
{}
{}
folder={}
mkdir -p "$folder" && list=$(mktemp "$folder/datasets-XXXXXX.txt") || exit 1
trap 'rm -f "$list"' EXIT
printf '%s\n' >"$list"{} || exit 1

relaunch --requeue {} --only-from="$list"
)",
                     directives(slurm.sbatch), relaunch_function(),
                     shell_word((manifest.parent_path() / job_folder).string()), listed, command);
}

}  // namespace

std::vector<BatchJob> plan_jobs(const std::filesystem::path& manifest, const SlurmSettings& slurm,
                                std::span<const Dataset> datasets, std::span<const Status> statuses) {
  if (slurm.jobs < 1) throw Refused("the number of jobs must be 1 or more, not {}", slurm.jobs);
  std::vector<std::string> names;
  std::vector<double> work;
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (!statuses[i].needs_work()) continue;
    names.push_back(datasets[i].name);
    work.push_back(statuses[i].work());
  }

  std::vector<BatchJob> jobs;
  for (const auto& group : split_evenly(work, slurm.jobs)) {
    std::vector<std::string> share;
    share.reserve(group.size());
    for (const Index index : group) share.push_back(names[index]);
    jobs.push_back({fmt::format("{}/{}-{}.sbatch", job_folder, manifest.stem().string(), jobs.size() + 1),
                    script(manifest, slurm, share), std::ssize(share)});
  }
  return jobs;
}

std::string submit(const BatchJob& job) {
  make_directory(job_folder);
  replace_file(job.path, job.script);

  FILE* pipe = popen(fmt::format("sbatch --parsable {}", shell_word(job.path)).c_str(), "r");
  if (pipe == nullptr) throw IoError(errno, "cannot start sbatch");
  std::string answer;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) answer += static_cast<char>(letter);
  const int status = pclose(pipe);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
    throw Failed("sbatch is not on PATH; submit from a login node, or use `campaign run` here");
  if (status != 0) throw Failed("sbatch refused {}; check \"sbatch\" in the manifest", job.path);
  return std::string(trim(answer));
}

}  // namespace ringfold::campaign
