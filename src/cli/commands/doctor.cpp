#include "cli/doctor/doctor.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/help.hpp"
#include "job/team/stop.hpp"

namespace ringfold::cli {
namespace {

/// A rank that is silent for so long ends the checks.
constexpr double doctor_stall_seconds = 20;

std::string make_scratch_in(const std::string& folder) {
  std::string path = std::filesystem::absolute(folder) / "ringfold-doctor-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw Refused("{}; name the folder that your results will go to",
                  IoError(errno, "cannot write in " + folder).what());
  }
  return path;
}

/// Shows each finding at once, so that a check which hangs is the one after the last line.
std::vector<doctor::Finding> examine_site(job::Team& team, const std::string& scratch) {
  std::vector<doctor::Finding> findings;
  const auto show = [&](const char* name, const doctor::Finding& finding) {
    constexpr std::array verdicts{"ok", "untested", "advice", "PROBLEM"};
    findings.push_back(finding);
    team.from_root([&] {
      std::cout << fmt::format("{:<10}{:<20}{}\n", verdicts.at(static_cast<std::size_t>(finding.verdict)),
                               name, finding.seen)
                << std::flush;
    });
    team.together(job::throw_if_stop_requested);
  };
  show("launcher", doctor::check_launcher(team));
  show("pinning", doctor::check_pinning(team));
  show("shared memory", doctor::check_shared_memory(team));
  show("writes", doctor::check_writes(team, scratch));
  if (findings.back().verdict == doctor::Verdict::problem) return findings;
  show("locks", doctor::check_locks(team, scratch));
  show("--write subfiles", doctor::check_job(team, scratch, WriteMode::subfiles));
  show("--write virtual", doctor::check_job(team, scratch, WriteMode::virtual_dataset));
  show("--write collective", doctor::check_job(team, scratch, WriteMode::collective));
  return findings;
}

ExitCode run_doctor(job::Team& team, const Arguments& arguments) {
  if (arguments.operands.size() > 1) throw Refused("name one folder: ringfold doctor FOLDER");
  const std::string folder = arguments.operands.empty() ? "." : arguments.operands[0];
  team.timeout = doctor_stall_seconds;
  const job::DeferStop until_tidy;
  const std::string scratch = team.from_root([&] { return make_scratch_in(folder); });
  std::vector<doctor::Finding> findings;
  const auto failure = attempt([&] {
    const std::string site = doctor::describe_site(team, folder);
    if (team.is_root()) std::cout << version_text(team.mpi_version()) << site << '\n';
    findings = examine_site(team, scratch);
  });
  std::error_code ignored;
  if (team.is_root()) std::filesystem::remove_all(scratch, ignored);
  if (failure) failure->raise();

  return team.from_root([&] {
    std::string changes;
    ExitCode code = ExitCode::done;
    for (const doctor::Finding& finding : findings) {
      const auto line = fmt::format("- {}.\n", finding.remedy);
      if (!finding.remedy.empty() && changes.find(line) == std::string::npos) changes += line;
      if (finding.verdict == doctor::Verdict::problem) code = ExitCode::failed;
    }
    std::cout << (changes.empty() ? "\nThere is nothing to change.\n" : "\nWhat to change:\n" + changes)
              << "\nIf you report a bug, attach all of this text.\n";
    return code;
  });
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check a cluster's launcher, cores, memory and file system, and say what to change",
          .operands = "[OUTPUT-FOLDER]",
          .options = {},
          .examples = {"mpirun -n 4 ringfold doctor",
                       "srun --nodes=2 --ntasks-per-node=2 --mpi=pmix ringfold doctor /scratch/results"},
          .run = run_doctor};
}

}  // namespace ringfold::cli
